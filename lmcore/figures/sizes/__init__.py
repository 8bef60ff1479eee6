"""Where the parameters are, and what training them costs."""
