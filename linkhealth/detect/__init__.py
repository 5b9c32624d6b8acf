"""What a response body means: bot walls, sign-in pages, soft 404s and file formats."""
