"""The pages and tables that the image commands write."""
