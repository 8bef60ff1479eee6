"""Tables in the forms that people save them."""
