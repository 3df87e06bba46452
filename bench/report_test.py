"""The benchmark's report says what the figures say."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from driver import BenchError, chart, page, table
from driver.race import Result, read_ranking
from driver.rows import ROWS

ROW = {row.name: row for row in ROWS}
RESULTS = [
    Result(ROW["churn"], 5.0, 1.0, 50.0, "<peer>", 40.0),
    Result(ROW["alloc"], 2.0, 1.0, 1.0, "apr", 1.0),
    Result(ROW["calloc"], 1.0, None, 1.02, "apr", 1.02),
    Result(ROW["limited"], 1.0, None, None, None, None),
    Result(ROW["mem-burst"], -4096.0, None, 1e9, "nginx/512", 1e6),
]


class ReportTest(unittest.TestCase):
    def test_the_mean_leaves_out_memory_and_rows_with_no_peer(self):
        main, timed = table.summary(RESULTS)
        self.assertRegex(main, "Over 2 .* mean of 2.00x; the least is 0.50x")
        self.assertRegex(timed, "Over 3 .* mean of 1.60x")

    def test_a_bystander_is_left_out_of_the_mean_and_its_rivals_have_columns(self):
        stall = Result(ROW["beside-trim"], 2.0, 1.0, None, "tcmalloc", 900.0, {"tcmalloc": 900.0})
        self.assertEqual(table.summary([*RESULTS, stall]), table.summary(RESULTS))
        heading, _, line = (text.split(" | ") for text in table.group_table([stall]).split("\n"))
        cells = dict(zip(heading, line, strict=True))
        self.assertEqual((cells["glibc"], cells["tcmalloc"], cells["Lead"]), ("-", "900", "450x"))

    def test_rows_without_a_lead_are_listed_worst_first(self):
        self.assertEqual(
            table.not_leading(RESULTS).splitlines(),
            ["- `alloc`: behind apr, at 0.50x.", "- `calloc`: level with apr, at 1.02x."],
        )

    def test_the_chart_has_a_bar_for_each_row_with_a_peer(self):
        svg = ElementTree.fromstring(chart.draw(RESULTS))
        _background, *bars = svg.findall("{*}rect")
        colours = [bar.get("fill") for bar in bars]
        self.assertEqual(colours, [chart.AHEAD, chart.BEHIND, chart.LEVEL, chart.AHEAD])
        self.assertIn("<peer>", [label.text for label in svg.findall("{*}text")])

    def test_only_the_marked_region_of_the_page_changes(self):
        original = page.PAGE.read_text()
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "page.md")
            copy.write_text(original)
            with mock.patch.object(page, "PAGE", copy):
                page.replace_region("results", "first figures")
                page.replace_region("results", "second figures")
                self.assertRaises(BenchError, page.replace_region, "unknown", "lost")
            text = copy.read_text()
        self.assertNotIn("first figures", text)
        self.assertIn("second figures", text)
        self.assertEqual(text.split("<!-- begin")[0], original.split("<!-- begin")[0])
        self.assertEqual(text.split("<!-- end results")[1], original.split("<!-- end results")[1])

    def test_the_page_has_a_region_for_httpd_and_describes_every_row(self):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "page.md")
            copy.write_text(page.PAGE.read_text())
            with mock.patch.object(page, "PAGE", copy):
                page.write_httpd("new figures")
            self.assertIn("new figures\n\n<!-- end httpd", copy.read_text())
        descriptions = page.PAGE.read_text().partition("## The rows")[2]
        for row in ROWS:
            self.assertIn(f"`{row.base.split('-')[0]}-*`" if row.trace else f"`{row.base}`",
                          descriptions)

    def test_every_row_has_finalists(self):
        self.assertEqual(read_ranking().keys(), ROW.keys())


unittest.main()
