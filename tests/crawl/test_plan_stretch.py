"""What `plan` says of a host that does not fit its nights."""


def test_documentation_is_stretched_into_the_time_that_downloads_leave(portal):
    portal.configure(crawl={"host_delay": 3600, "cadence_days": 1})
    downloads = [f"https://slow.example/{n}.zip" for n in range(4)]
    portal.load([*downloads, *({"url": f"https://slow.example/{n}", "role": "documentation"} for n in range(12))])
    assert "thumbnail links take 3 times as long" in portal.run("plan").stdout
