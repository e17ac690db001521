"""A saved report, as its reader meets it."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree


class Page(HTMLParser):
    def __init__(self, report, folder):
        super().__init__()
        self.tags, self.addresses, self.downloads, self.images, self.text = set(), [], {}, {}, ""
        report.save(folder / "report.html")
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.sections = re.findall(r'<h2 id="(\w+)"', self.html)
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.tags.add(tag)
        address = attributes.get("src") or attributes.get("href") or "#"
        self.addresses.append(address)
        content = base64.b64decode(address.partition(";base64,")[2])
        if tag == "img":
            self.images[attributes["alt"]] = "".join(ElementTree.fromstring(content).itertext())
        elif "download" in attributes:
            self.downloads[attributes["download"]] = content

    def handle_data(self, data):
        self.text += data
