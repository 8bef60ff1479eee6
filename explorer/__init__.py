"""The Streamlit app. Its pages only arrange controls around `lmcore.figures` and the library."""
