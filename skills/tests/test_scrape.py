from __future__ import annotations

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

from harness import ScriptTest

ITEM = '<div class="bean"><h2>{}</h2><b class="price"><i>9</i>.50</b><a href="more">More</a></div>'


class Scraping(ScriptTest):
    def rows(self, *arguments: object) -> list[dict[str, str]]:
        self.said = self.run_script("scrape", *arguments, "--pause", 0, "--out", self.folder / "out.json")
        return json.loads((self.folder / "out.json").read_text("utf-8"))

    def serve(self, pages: dict[str, str], charset: str = "utf-8") -> str:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.send_response(200 if self.path in pages else 404)
                self.send_header("Content-Type", f"text/html; charset={charset}")
                self.end_headers()
                self.wfile.write(pages.get(self.path, "").encode(charset))

            def log_message(self, *_: object) -> None:
                pass

        server, direct = HTTPServer(("127.0.0.1", 0), Handler), patch.dict(os.environ, no_proxy="*")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        direct.start()
        for undo in (direct.stop, server.server_close, server.shutdown):
            self.addCleanup(undo)
        return f"http://127.0.0.1:{server.server_port}"

    def test_spans_fill_their_cells_and_header_rows_join(self) -> None:
        html = """<table><tr><th rowspan=2>Région<th colspan=2>Sales<tr><th>Q1<th>Q2
            <tr><td rowspan=99>N<br>E<td>1<span hidden>9</span><!-- x --><td><table><tr><td>€2</table><tr><td>3</table>"""
        expected = [{"Région": "N E", "Sales Q1": a, "Sales Q2": b} for a, b in [("1", "€2"), ("3", "")]]
        for encoding in ("utf-8", "utf-16", "cp1252"):
            self.assertEqual(self.rows("table", self.file("a.html", html.encode(encoding))), expected)

    def test_look_suggests_a_selector_and_links_are_absolute(self) -> None:
        page = self.file("a.html", '<base href="/shop/"><a href="#top">Top</a>' + ITEM.format("Caturra") * 3)
        self.assertIn("3 of div.bean, such as 'Caturra 9.50More'", self.run_script("scrape", "look", page))
        links = self.rows("links", page, "--base", "https://a.example/x")
        self.assertEqual(links, [{"text": "More", "url": "https://a.example/shop/more"}])

    def test_pages_are_followed_until_they_loop_or_fail_or_are_forbidden(self) -> None:
        for last, warning in [
            ("/1", "Pages: 2"),
            ("/gone", "answered 404"),
            ("/secret", "robots.txt"),
            ("file:///x", ""),
        ]:
            pages = {"/robots.txt": "User-agent: *\nDisallow: /secret", "/secret": ITEM.format("no")}
            pages["/1"] = ITEM.format("Привет") + '<p class="next"><a href="2">'
            pages["/2"] = ITEM.format("b") + f'<a class="next" href="{last}">'
            site = self.serve(pages, "koi8-r")
            fields = ["--field", "name=h2", "--field", "url=a@href", "--next", ".next"]
            rows = self.rows("items", f"{site}/1", "--each", ".bean", *fields)
            self.assertEqual(rows, [{"name": name, "url": f"{site}/more"} for name in ("Привет", "b")])
            self.assertIn(warning, self.said)

    def test_a_csv_holds_no_formula(self) -> None:
        page = self.file("a.html", "<table><tr><th>@a<th>b<tr><td>=1+1<td>-2.5<tr><td>-1+A1<td>a,b</table>")
        self.run_script("scrape", "table", page, "--out", self.folder / "a.csv")
        self.assertEqual((self.folder / "a.csv").read_text("utf-8-sig"), "'@a,b\n'=1+1,-2.5\n'-1+A1,\"a,b\"\n")

    def test_faults_name_their_cause(self) -> None:
        page = self.file("a.html", "<p>Loading</p>")
        huge = self.file("b.html", "<table><tr><td rowspan=9999 colspan=9999>x" + "<tr>" * 3000)
        for arguments, cause in [
            (["table", page], "There is no table 1"),
            (["table", huge], "over 2,000,000 cells"),
            (["items", page, "--each", "li"], "Nothing matched"),
            (["items", page, "--each", "[["], "not a CSS selector"),
            (["look", self.folder / "gone.html"], "There is no file"),
        ]:
            self.assertIn(cause, self.refusal("scrape", *arguments))
