"""The browser app. The rules stay here; a page only draws shapes and sends moves by name."""
