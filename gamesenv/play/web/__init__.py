"""The browser app. The server applies all rules, and a page only draws shapes and sends moves by name."""
