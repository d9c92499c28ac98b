#include <fmt/format.h>

#include "tests/support/test.h"
#include "tools/transfer/csv/csv_records.h"

namespace cellar::test {
namespace {

using namespace tools::transfer;

// "a|b / 1|2 / 3|4": the names and then the records, with "bad" for one that is refused.
Result<std::string> read_table(std::string_view text, const CsvOptions& options) {
  File file = must(File::temporary());
  must(file.append(text));
  LineReader lines = must(LineReader::open(std::move(file), ""));
  const std::unique_ptr<RecordSource> source = CELLAR_TRY(read_csv(lines, options));
  std::string table = fmt::format("{}", fmt::join(source->names(), "|"));
  must(source->rewind());
  for (Record record; CELLAR_TRY(source->next(record));) {
    table += record.fault ? fmt::format(" / {}", fmt::join(record.values, "|")) : " / bad";
  }
  return table;
}

// The same, or why it stopped.
std::string table_in(std::string_view text, const CsvOptions& options = {}) {
  const Result<std::string> table = read_table(text, options);
  return table ? *table : std::string(table.status().message());
}

TEST_CASE("the separator is the one that makes the rows agree") {
  CHECK(table_in("name, first,n\n") == "name|first|n");
  CHECK(table_in("name;price, EUR\na;2,5\nb;3,5\n") == "name|price, EUR / a|2,5 / b|3,5");
  CHECK(table_in("a, b, c;n\nx;1\ny;2\n") == "a, b, c|n / x|1 / y|2");
  CHECK(table_in("a;b;c,n\nx,1\ny,2\n") == "a;b;c|n / x|1 / y|2");
  CHECK(table_in("a,b|n\nx|1\ny|2\n") == "a,b|n / x|1 / y|2");
  CHECK(table_in("id,body\n1,\"a;b\nc;d\ne;f\"\n") == "id|body / 1|a;b\nc;d\ne;f");
  CHECK(table_in("name\nx;y\nz;w\n", {.wanted = {"name"}}) == "name / x;y / z;w");
  CHECK(table_in("a   | n\nx y | 1\n") == "a|n / x y|1");
  CHECK(table_in("a | n\n---|---\nx | 1\n") == "a|n / x|1");
  CHECK_THAT(table_in("price\n2,55\n0,99\n"), says("--separator"));
  CHECK_THAT(table_in("a,b;c\nx,y;z\n"), says("--separator"));
}

TEST_CASE("titles and comments above the header are left out, where it is clear which row that is") {
  for (const std::string_view above :
       {"Sales\n\n", "Sales,,\n,,\n", "# a, \"b\n#c\n", "```csv\n", "From:,May\nTo:,June\n", "Sales; 2024\n"}) {
    CAPTURE(above);
    CHECK(table_in(std::string(above) + "id,a,n\nx,y,1\nz,w,2\n") == "id|a|n / x|y|1 / z|w|2");
  }
  CHECK(table_in("# id,n\nx,1\ny,2\n") == "# id|n / x|1 / y|2");
  CHECK(table_in(",n\n0,1\n1,2\n") == "|n / 0|1 / 1|2");
  const std::string two_rows = "Who,What\nid,n\nx,1\ny,2\n";
  CHECK(table_in(two_rows, {.wanted = {"id"}}) == "id|n / x|1 / y|2");
  CHECK_THAT(table_in(two_rows), says("--header-line 2"));
  CHECK(table_in(two_rows, {.header_line = 2}) == "id|n / x|1 / y|2");
  CHECK_THAT(table_in("Names\na,b\nx,y\n"), says("--header-line 2"));
  CHECK_THAT(table_in("w,0\nid,n\nx,1\ny,2\n", {.wanted = {"id"}}), says("--header-line"));
}

TEST_CASE("a missing header is noticed") {
  for (const std::string_view file : {"a,1\n", "1\n2\n", "85123A,x\n71053,y\n84406B,z\n", "al,Rome\nbo,Rome\n",
                                      "a@b.c,x\nd@e.f,y\n", "Jan 31 2024;x\nFeb 1 2024;y\n"}) {
    CHECK_THAT(table_in(file), says("--header a,b,c"));
  }
  CHECK(table_in("# note\nx,1\n", {.header = {"a", "n"}}) == "a|n / x|1");
  CHECK(table_in("a,n\nx,1\n", {.header = {"a", "n"}}) == "a|n / x|1");
  CHECK_THAT(table_in("b,m\nx,1\ny,2\n", {.header = {"a", "n"}}), says("--header-line 1"));
  CHECK(table_in("id\nx9\nx10\nx11\n") == "id / x9 / x10 / x11");
  CHECK(table_in("land,2023,2024\nx,1,2\n", {.wanted = {"land"}}) == "land|2023|2024 / x|1|2");
  CHECK(table_in("n,n,n_2,n\n1,2,3,4\n") == "n|n_3|n_2|n_4 / 1|2|3|4");
}

TEST_CASE("text above text is a header only if something sets it apart") {
  for (const std::string_view file :
       {"Alice,London\nBob,Paris\nCarl,Rome\n", "pear\nplum\n", "Kansas City,Missouri\nDenver,Colorado\n",
        "New York,USA\nParis,France\n", "Alice,London\n",
        "Al,the name of the rose,Rome\nBo,a tale of two cities,Oslo\n"}) {
    CHECK_THAT(table_in(file), says("--header a,b,c") && says("--header-line 1"));
  }
  CHECK(table_in("Name,City\nBob,Paris\n") == "Name|City / Bob|Paris");
  CHECK(table_in("who,where\nBob,Paris\n") == "who|where / Bob|Paris");
  CHECK(table_in("WHO,WHERE\nBob,Paris\n") == "WHO|WHERE / Bob|Paris");
  CHECK(table_in("Who,Where\nBob,Paris\n", {.header_line = 1}) == "Who|Where / Bob|Paris");
  CHECK(table_in("Who,Where\nBob,Paris\n", {.is_asked_by_name = true}) == "Who|Where / Bob|Paris");
  std::string answers = "Who,Agrees\n";
  for (char c = 'a'; c <= 'z'; ++c) answers += fmt::format("A{},{}\n", c, c % 2 == 0 ? "Yes" : "No");
  CHECK_THAT(table_in(answers), says("Who|Agrees / Aa|No"));
}

TEST_CASE("a total with an unknown label is known by its sums") {
  const std::string header = "id,n,m\n";
  const std::string records = "pear,4,\"1,5\"\nplum,7,\"2,25\"\n";
  const std::string clean = "id|n|m / pear|4|1,5 / plum|7|2,25";
  for (const std::string& file :
       {header + records + "Összesen,11,\"3,75\"\n", header + records + "Toplam 2024,11,\n\nSource: our books\n",
        header + records + "Yhteenveto,,\"3,8\"\n", fmt::format("{}World,11,\"3,75\"\n{}", header, records)}) {
    CHECK_THAT(table_in(file), says("--keep totals or --drop totals"));
    CHECK(table_in(file, {.totals = Treatment::kDrop}) == clean);
    CHECK(table_in(file, {.totals = Treatment::kKeep}).size() > clean.size());
  }
  const std::string groups = "id,n\na,4\nb,7\nA Ergebnis,11\nc,9\nC Ergebnis,9\nd,3\ne,14\nD Ergebnis,17\n";
  for (const std::string& file : {groups, groups + "Gesamtergebnis,37\n", groups + "Összesen,37\n"}) {
    CHECK_THAT(table_in(file), says("line 4") && says("--drop totals"));
    CHECK(table_in(file, {.totals = Treatment::kDrop}) == "id|n / a|4 / b|7 / c|9 / d|3 / e|14");
  }

  // Two equal records, a grand total above, and rows below do not hide them.
  const std::string parts = "ann,11\nbob,11\ncat,40\nYhteensa,62\ndan,15\neve,27\nYhteensa,42\n";
  const std::string kept = "id|n / ann|11 / bob|11 / cat|40 / dan|15 / eve|27";
  const std::string flat = "ann,11\nbob,11\ncat,40\ndan,15\neve,27\n";
  for (const std::string& rows : {parts, "Koko maa,104\n" + parts, parts + "Lahde: tilasto,\n", "EU27,104\n" + flat,
                                  flat + "Yhteensa,104\nKeskiarvo,20.8\n", flat + "Yhteensa,104\nAverage,20.8\n"}) {
    CHECK_THAT(table_in("id,n\n" + rows), says("--drop totals"));
    CHECK(table_in("id,n\n" + rows, {.comments = Treatment::kDrop, .totals = Treatment::kDrop}) == kept);
  }

  CHECK(table_in("id,n\n" + flat + "North Total,104\nfay,5\n", {.totals = Treatment::kDrop}) == kept + " / fay|5");

  // Sums that are likely to be chance, or that are in the middle, or beside what only a record has.
  for (const std::string_view file :
       {"id,n\na,2\nb,3\nc,5\n", "id,name\n1,ann\n2,bob\n3,cat\n6,dan\n", "id,n\na,10\nb,20\nc,30\n",
        "id,n\na,30\nb,20\nc,10\n", "id,n\na,4\nb,7\nc,11\nd,1\n", "id,n,m\na,4,1\nb,7,1\nc,11,1\n",
        "id,n\na1,4\na2,7\na3,11\n", "id,n\na,1\nb,1\nc,1\nd,1\n",
        "id,day,n\na,2024-01-01,4\nb,2024-01-02,7\nc,2024-01-03,11\n"}) {
    CHECK_THAT(table_in(file), says("id|") && !says("totals"));
  }
}

TEST_CASE("units, totals, comments and notes never become records unawares") {
  const std::string header = "id,n,m\n";
  const std::string records = "x,1,5\ny,2,\"1,5\"\n";
  const std::string clean = "id|n|m / x|1|5 / y|2|1,5";
  for (const std::string_view units : {",kg,%\n", "-,(t),[m/s]\n"})
    CHECK(table_in(fmt::format("{}{}{}", header, units, records)) == clean);
  for (const std::string_view below :
       {"Total,3,\"6,5\"\n", "Summe:,3,\n\nSource: our books\n", "# end\n", "# end,,\n", "id,n,m\n", "```\n"}) {
    CHECK(table_in(header + records + std::string(below)) == clean);
  }

  const std::string odd_units = header + "name,apples,pears\n" + records;
  CHECK_THAT(table_in(odd_units), says("line 2") && says("--keep units or --drop units"));
  CHECK(table_in(odd_units, {.units = Treatment::kDrop}) == clean);
  CHECK_THAT(table_in(odd_units, {.units = Treatment::kKeep}), says("name|apples|pears"));
  for (const std::string_view below : {"Total,4,\n", ",3,\n", "All Total,3,\n", "Total,3,\nAverage,1.5,\n"}) {
    const std::string file = header + records + std::string(below);
    CHECK_THAT(table_in(file), says("line 4") && says("--keep totals or --drop totals"));
    CHECK(table_in(file, {.totals = Treatment::kDrop}) == clean);
  }
  CHECK(table_in("id,n\nx,1\nx Total,1\ny,2\ny Total,2\nGrand Total,3\n", {.totals = Treatment::kDrop}) ==
        "id|n / x|1 / y|2");
  for (const std::string_view below : {"# a,b,c\n", "\nSource: our books,,\n"}) {
    const std::string file = header + records + std::string(below);
    CHECK_THAT(table_in(file), says("--keep comments or --drop comments"));
    CHECK(table_in(file, {.comments = Treatment::kDrop}) == clean);
  }
  CHECK_THAT(table_in("id,n\n1,5\n2,6\nTotal sales,12\n"), says("--drop totals"));
  CHECK_THAT(table_in("id,n\n1,5\n2,6\nÖsszesen,11\n"), says("--drop totals"));
  CHECK_THAT(table_in(header + records + "All,3,\n"), says("--drop totals"));
  const std::string total_first = header + "Total,3,\n" + records;
  CHECK_THAT(table_in(total_first), says("line 2") && says("--drop totals"));
  CHECK(table_in(total_first, {.totals = Treatment::kDrop}) == clean);
  CHECK(table_in("id,n\nTotal,7\nShell,2\nBP,3\n") == "id|n / Total|7 / Shell|2 / BP|3");
  const std::string remark = "id,n\n1,5\n#checked by Ann, Bob\n2,6\n";
  CHECK_THAT(table_in(remark), says("line 3") && says("--drop comments"));
  CHECK(table_in(remark, {.comments = Treatment::kDrop}) == "id|n / 1|5 / 2|6");
  const std::string sections = "id,a,n\n1,x,5\nThe south,,\n2,y,6\n";
  CHECK_THAT(table_in(sections), says("line 3") && says("--drop comments"));
  CHECK(table_in(sections, {.comments = Treatment::kDrop}) == "id|a|n / 1|x|5 / 2|y|6");
  CHECK(table_in("id,n\na,NULL\n#f00,1\nTotal,7\nTotal Recall,1990\n") ==
        "id|n / a|NULL / #f00|1 / Total|7 / Total Recall|1990");
}

TEST_CASE("a quote in TSV never swallows rows") {
  CHECK(table_in("id\tv\n1\t\"open\n2\tx\n3\tends\"\n") == "id|v / 1|\"open / 2|x / 3|ends\"");
  CHECK(table_in("id\tv\n1\t\"open\n2\tx\n") == "id|v / 1|\"open / 2|x");
  CHECK(table_in("id\tv\n1\t\"a\nb\"\n2\t\"5\"\" disk\"\n") == "id|v / 1|a\nb / 2|5\" disk");
  const std::string both = "id\tv\n1\t\"a\tb\"\n2\t\"Big\" sale\n";
  CHECK_THAT(table_in(both), says("--quotes"));
  CHECK(table_in(both, {.has_quoting = true}) == "id|v / 1|a\tb / bad");
}

}  // namespace
}  // namespace cellar::test
