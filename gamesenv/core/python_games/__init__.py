"""`PythonGame`, and the two kinds of `Game` that run its methods: interpreted and compiled."""
