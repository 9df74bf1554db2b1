from __future__ import annotations

import io
import random
import zipfile
from contextlib import redirect_stderr
from datetime import datetime
from typing import Any
from unittest.mock import patch

import openpyxl
import pandas as pd
from harness import SAMPLES, ScriptTest

# isort: split
from tidy import DataError, load, save


class Loading(ScriptTest):
    def read(self, content: str | bytes, **options: Any) -> dict[str, list[Any]]:
        with redirect_stderr(io.StringIO()) as said:
            frame = load(self.file("data.csv", content), **options)
        self.warnings = said.getvalue()
        return {name: [None if pd.isna(it) else it for it in column] for name, column in frame.items()}

    def test_a_messy_sheet_reads_the_same_in_every_format(self) -> None:
        for ending in ("xlsx", "xls", "ods"):
            with self.subTest(ending):
                table = self.read((SAMPLES / f"sales.{ending}").read_bytes())
                names = ["Region", "Shop", "Opened", "Revenue 2023", "Revenue 2024", "Margin", "Postcode"]
                self.assertEqual(list(table), names)
                self.assertEqual(table["Region"], ["North"] * 3 + ["South"] * 2 + ["West"])
                self.assertEqual(table["Revenue 2023"], [210_000, 100_000, None, 180_000, 100_000, 190_000])
                self.assertEqual(table["Revenue 2024"], [248_500, 121_500, 42_000, 171_000, 104_000, 204_000])
                self.assertEqual(table["Margin"], [0.61, 0.58, 0.44, 0.55, 0.57, 0.6])
                self.assertEqual(table["Opened"][:2], [datetime(2019, 4, 1), datetime(2022, 3, 15)])
                self.assertEqual(table["Postcode"][0], "01067")
                self.assertIn("Pass sheet= for Targets", self.warnings)

    def test_ways_of_saving_one_table(self) -> None:
        for text in [
            "city,amount\nA,1200.5\nB,-3\n",
            "\ufeffcity;amount\r\nA;1.200,5\r\nB;-3\r\n",
            "sep=|\ncity|amount\nA|1'200.50\nB|3-\n",
            "city\tamount\rA\t1\xa0200,50 €\rB\t\u22123,00 €\r",
            'Sales, by city, in 2024\n\ncity,amount\nA,"$1,200.50"\nB,($3)\nTotal,1197.5\n\nMade by us\n',
            "Exported:,2024-01-05\ncity,amount\nA,1200.5\ncity,amount\nB,-3\n",
            "Owner,Finance\n\ncity,amount\nA,1200.5\nB,-3\n",
            ",,,\n,city , amount,\n,A ,１２００.５,\n,,,\n,B,-3e0,\n",
            "city,amount\n,EUR\nA,1200.5\nB,-3\n",
            "city,amount\nTotal,1197.5\nA,1200.5\nB,-3\n",
            "city,amount\nA,1200.5\nB,-3\n\nyear,target\n2025,1\n",
        ]:
            with self.subTest(text):
                self.assertEqual(self.read(text), {"city": ["A", "B"], "amount": [1200.5, -3]})

    def test_encodings(self) -> None:
        for encoding, names in [
            ("utf-8", ["Daë Füdä-Siçlîvâ", "Süd"]),
            ("utf-16", ["Süd", "北京"]),
            ("utf-16-le", ["Süd", "Nord"]),
            ("cp1252", ["Café crème", "Größe", "São João", "Århus – Øst"]),
            ("cp1250", ["Łódź", "Wrocław", "Gdańsk", "Częstochowa", "Białystok", "Świętokrzyskie"]),
            ("cp1251", ["Москва", "Новосибирск", "Екатеринбург", "Казань"]),
            ("cp1253", ["Αθήνα", "Θεσσαλονίκη", "Πάτρα", "Ηράκλειο"]),
            ("gbk", ["北京市", "上海市", "广州市", "华东地区"]),
            ("cp932", ["東京都", "大阪府", "さいたま市", "コーヒー"]),
        ]:
            with self.subTest(encoding):
                text = "name,n\n" + "".join(f"{name},1\n" for name in names)
                self.assertEqual(self.read(text.encode(encoding))["name"], names)

    def test_headers(self) -> None:
        for text, names in [
            (
                "Region,Q1,,Q2,\n,Units,Sales,Units,Sales\nN,1,2,3,4\nS,5,6,7,8\n",
                "Region|Q1 Units|Q1 Sales|Q2 Units|Q2 Sales",
            ),
            (",Q1,,Q2,\nRegion,a,b,a,b\nN,1,2,3,4\nS,5,6,7,8\n", "Region|Q1 a|Q1 b|Q2 a|Q2 b"),
            ("Country,2022,2023\nNA,5,6\nDE,7,8\n", "Country|2022|2023"),
            (",a,a\n0,5,6\n1,7,8\n", "column 1|a|a (2)"),
            ("x,1,2\ny,3,4\nz,5,6\n", "column 1|column 2|column 3"),
            ("name,team,role\nAda,,Lead\nBo,Web,Lead\nCy,Ops,Dev\n", "name|team|role"),
            ("name,team,a,b\nAda,,1,\nBo,Web,2,3\nCy,Ops,4,5\n", "name|team|a|b"),
            ("id,text,,\n1,x,y,z\n2,x,y,z\n", "id|text|column 3|column 4"),
        ]:
            with self.subTest(text):
                self.assertEqual("|".join(self.read(text)), names)
        self.assertEqual(self.read("a,b\nc,d\ne,f\n", header_row=2), {"c": ["e"], "d": ["f"]})

    def test_what_has_two_readings_stays_text_until_an_option_settles_it(self) -> None:
        text = "day;amount\n01/02/2024;1.234\n03/04/2024;2.500\n"
        self.assertEqual(self.read(text), {"day": ["01/02/2024", "03/04/2024"], "amount": ["1.234", "2.500"]})
        self.assertRegex(self.warnings, r"'01/02/2024' in row 2.*dayfirst(.|\n)*'1.234' in row 2.*decimal")
        table = self.read(text, decimal=",", dayfirst=True)
        self.assertEqual(table, {"day": [datetime(2024, 2, 1), datetime(2024, 4, 3)], "amount": [1234, 2500]})
        self.assertEqual(self.read(text + "04/13/2024;0.5\n")["day"][0], datetime(2024, 1, 2))

    def test_nothing_is_changed_without_a_word(self) -> None:
        for text, column, warning in [
            ("k,v\na,1\nb,2\nc,3\nd,about 4\n", [1, 2, 3, None], "'about 4' in row 5"),
            ("k,v\na,1\nb,2\nc,3\nd,4²\n", [1, 2, 3, None], "'4²' in row 5"),
            ("k,v\na,1\n,2\nb,3\n,5\n", [1, 2, 3, 5], "k has gaps"),
            ("k,v\na,$1\nb,€2\n", ["$1", "€2"], "mixes $, €"),
            ("k,v\na,1\nb,2\nTotal,4\n", [1, 2], "Row 4 ('Total') is not the sum"),
            ("k,v\nShell,1\nBP,2\nTotal,9\nEni,4\n", [1, 2, 9, 4], "Kept row 4"),
            ("k,v\na,1\nb,2,5\nc,3\n", [1, 2, 3], "Row 3 has more cells"),
        ]:
            with self.subTest(text):
                self.assertEqual(self.read(text)["v"], column)
                self.assertIn(warning, self.warnings)

    def test_thousands_of_rows_named_total_are_reported_and_not_each_summed(self) -> None:
        self.assertEqual(len(self.read("firm,v\n" + "Total SE,1\nEni,2\n" * 2_000)["v"]), 4_000)
        self.assertIn("and 1,995 more as data", self.warnings)

    def test_codes_stay_text(self) -> None:
        table = self.read("country,zip,card,version\nNA,00501,12345678901234567,1.2.10\nDE,10115,1,2.0.11\n")
        self.assertEqual([column[0] for column in table.values()], ["NA", "00501", "12345678901234567", "1.2.10"])

    def test_formulas_with_no_saved_result_are_reported(self) -> None:
        book, file = openpyxl.Workbook(), io.BytesIO()
        for row in [["a", "b"], [1, "=A2*2"], [2, "=A3*2"]]:
            book.active.append(row)
        book.save(file)
        self.assertEqual(self.read(file.getvalue())["a"], [1, 2])
        self.assertIn("2 formulas have no saved result", self.warnings)

    def test_bad_files_name_their_cause(self) -> None:
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as packed:
            packed.writestr("a.csv", "a,b")
        workbook = (SAMPLES / "sales.xlsx").read_bytes()
        for content, cause in [
            (b"", "is empty"),
            (workbook[:900], "damaged"),
            (archive.getvalue(), "is an archive"),
            (b"%PDF-1.7", "Markdown twin"),
            (b'a,b\n1,"x\n2,y\n3,z\n', "quote opens in row 2"),
            (b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "has a password"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(DataError, cause):
                self.read(content)
        with self.assertRaisesRegex(DataError, "The sheets are 'Sales', 'Targets'"):
            self.read(workbook, sheet="Nope")
        with patch("tidy.grid.MAX_CELLS", 10), self.assertRaisesRegex(DataError, "over 10 cells"):
            self.read(workbook)

    def test_any_jumble_of_cells_is_profiled_or_refused_with_a_cause(self) -> None:
        cells = ["", "", "a", "b c", "Total", "1", "2,5", "1.234", "2024", "01/02/2024", "31.02.2024", "5%", "$3", "-"]
        cells += ["2024-01-01T10:00Z", "9999-12-31", "true", "x:", '"', "1e999", "Note", "007"]
        for seed in range(120):
            dice = random.Random(seed)
            rows = [dice.choices(cells, k=dice.randint(0, 4)) for _ in range(dice.randint(1, 7))]
            path = self.file("data.csv", "\n".join(dice.choice(",;;;").join(row) for row in rows))
            with self.subTest(seed):
                try:
                    self.assertRegex(self.run_script("profile_data", path), r"^## data.csv: \d+ rows")
                except SystemExit as refusal:
                    self.assertRegex(str(refusal), "is empty|never closes")


class Reporting(ScriptTest):
    def test_the_profile_points_out_repeats_and_spellings(self) -> None:
        said = self.run_script("profile_data", self.file("a.csv", "city,n\nOslo,1\nOslo,1\noslo,\nRome,1000.5\n"))
        self.assertIn("- 'n': numbers from 1 to 1,000.5, median 1, sum 1,002.5; 1 empty", said)
        self.assertIn("several spellings of 'Oslo' / 'oslo'", said)
        self.assertIn("1 rows repeat", said)

    def test_a_saved_workbook_has_real_values_and_no_formula(self) -> None:
        frame = pd.DataFrame({"=h": ["=1+1", "#N/A"], "n": [1.5, None], "on": pd.to_datetime(["2024-01-02", None])})
        save(self.folder / "out.xlsx", {"a/b": frame.set_index("=h")})
        rows = list(openpyxl.load_workbook(self.folder / "out.xlsx")["a b"].rows)
        expected = [["=h", "n", "on"], ["=1+1", 1.5, datetime(2024, 1, 2)], ["#N/A", None, None]]
        self.assertEqual([[cell.value for cell in row] for row in rows], expected)
        self.assertEqual({row[0].data_type for row in rows}, {"s"})
