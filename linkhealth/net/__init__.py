"""The one way to the network. It owns rate limits, robots.txt, redirects, retries, byte limits and the SSRF guard."""
