#include <pinnjet/core/random.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <locale>

#include "io/files.hpp"
#include "io/messy_tables.hpp"
#include "support/catch.hpp"

namespace io_tests {

pj::io::Table table_from(const std::string& contents, const pj::io::TableOptions& options = {}) {
  return pj::io::read_table(Scratch().holding("t.csv", contents), options);
}

TEST_CASE("a table reads the same however it was saved") {
  const pj::Matrix expected{{0.5, -2}, {1250, 0.003}};
  const std::string contents = GENERATE(
      as<std::string>(), "x,u\n0.5,-2\n1250,0.003\n", "\xef\xbb\xbfX,U\r\n0.5,-2\r\n1250,3e-3",
      "x,u\r0.5,-2\r1250,.003\r", "u\tx\n-2\t0.5\n0.003\t1250\n", "x;u\n0,5;-2\n1250;0,003\n",
      "sep=;\nx;u;\n0,5;-2;\n;;\n1250;3,0E-3;\n;;\n", "x u\n0,5 -2\n1250 0,003\n",
      "  x \t u\n +5.0D-01  -2.d0\n\n   \n 1.25d+3\t3.0-003\n", "x\tu\n0.5\t\t-2\n1250\t0.003\n",
      "\"x\", \"u\"\n\"0.5\", \"-2\"\n\"1250\", \"0.003\"\n", "x,u\n\"0,5\",-2\n1250,\"0,003\"\n",
      "Run 7 of 2024\nRe,100\n\nx,u\n0.5,-2\n1250,0.003\n",
      "u against x\nx u\n0.5 -2\n1250 0.003\n", "x,u\nm,m/s\n0.5,-2\n1250,0.003\n",
      "Results,\nx [m],u (m/s)\n0.5,-2\n1250,0.003\n",
      "# made by savetxt\n# x u\n# ---\n0.5 -2 # first\n% between\n1250 0.003 % last\n",
      "% Nodes:   2\n% X       u @ Re=100\n0.5       -2\n1250      0.003\n",
      "label,x,u\n\"a, b\",0.5,\xe2\x88\x92"
      "2\nc d,1250,0.003\n",
      "\"x\",\"two\nlines\",u\n0.5,1,-2\n1250,1,0.003\n");
  INFO(contents);
  CHECK(same(table_from(contents).matrix({"x", "u"}), expected));
}

TEST_CASE("UTF-16 and Latin-1 names become UTF-8") {
  const std::u16string wide = u"\ufeffµ\t𝜃\r\n1\t2\r\n";
  const std::string bytes = bytes_of(std::vector<char16_t>(wide.begin(), wide.end()));
  CHECK(table_from(bytes).names() == std::vector<std::string>{"µ", "𝜃"});
  std::string swapped = bytes;
  for (std::size_t at = 0; at < swapped.size(); at += 2) std::swap(swapped[at], swapped[at + 1]);
  CHECK(table_from(swapped).names() == std::vector<std::string>{"µ", "𝜃"});
  CHECK(table_from("\xb5,t\n1,2\n").column("µ")[0] == 1);
}

TEST_CASE("tables without a header keep every row") {
  CHECK(same(table_from("1 2\n3 4\n").matrix(), pj::Matrix{{1, 2}, {3, 4}}));
  CHECK(same(table_from("A title here\n\t1\t2\n").matrix(), pj::Matrix{{1, 2}}));
  CHECK(same(table_from("7\n1e-999\n").matrix(), pj::Matrix{{7}, {0}}));
  CHECK(table_from("1,2\n").names().empty());
  CHECK(same(table_from("1'200\n950\n").matrix(), pj::Matrix{{1200}, {950}}));
  CHECK(table_from("Title,,\n,,\n1,2,3\n").names().empty());
  CHECK_THROWS_WITH(table_from("1,2\n").column("x"), says("no header"));
}

TEST_CASE("a damaged or ambiguous table is refused with its line and cause") {
  const auto [contents, message] = GENERATE(table<std::string, std::string>({
      {"", "holds no rows"},
      {"x,u\n", "t.csv:1: there is no row of numbers"},
      {"x,u\n1,2\n3,4\n5", "t.csv:4: the row '5' has 1 cells"},
      {"1,2\n3,4\n5,6,7\n8,9\n", "t.csv:3: the row '5,6,7' has 3 cells"},
      {"x,u\n1,2\n3,4x\n", "t.csv:3: column 'u' holds '4x'"},
      {"1,oops,3\n4,5,6\n7,8,9\n", "t.csv:1: column 1 holds 'oops'"},
      {"1.2.3\n4\n5\n", "t.csv:1: column 0 holds '1.2.3'"},
      {"x,u\nn/a,n/a\n3,4\n", "t.csv:2: column 'x' has no value"},
      {"x,u\n1,2\n#N/A,4\n", "t.csv:3: column 'x' has no value"},
      {"x\tu\tv\n1\t2\t3\n1\t\t3\n1\t2\t\n", "t.csv:3: column 'u' has no value"},
      {"x,u\n1,2\nx,u\n3,4\n", "t.csv:3: column 'x' holds 'x'"},
      {"x,u\n1,2\n3,5 %\n", "holds '5 %'"},
      {"x,u\n1,2\n3,1e999\n", "holds '1e999'"},
      {"x,u\n1,5,2,5\n", "t.csv:1: the header has 2 cells"},
      {"x\n1,5\n2,5\n", "decimal commas"},
      {"x;u\n1,250;2\n", "t.csv:2: in '1,250'"},
      {"x;u\n1.250;2\n", "may group thousands"},
      {"x;u\n0,5;2\n1.250;2\n", "t.csv:3: '1.250' has a '.'"},
      {"x,u\n1,\"2\n", "t.csv:2: a quote is opened"},
      {"x\tu\tv\n1\t\t3\n1\t2\n", "the header has 3 cells"},
      {"probe 1,5\nprobe 2,6\n", "set .separator"},
      {"id,u\n#1,5\n#2,6\n", "set .comments"},
      {"x,u\n1,2\n3,4\nEnd\n", "set .last_line = 3"},
      {"x u\n1 2\n3 (4)\n", "holds '(4)'"},
      {"ZONE I=2, F=BLOCK\n1 2\n3 4\n", "POINT packing"},
      {std::string("\xff\xfe\x31\0\x32", 5), "within a UTF-16 character"},
      {std::string("1,2\n3,\0\0", 8), "t.csv:2: a zero byte"},
  }));
  INFO(contents);
  CHECK_THROWS_WITH(table_from(contents), says(message));
}

TEST_CASE("the separator is the first that sets a number apart, unless the header disagrees") {
  const std::string contents = GENERATE(
      as<std::string>(), "label\tx\tflow rate\nprobe 1\t0.5\t7\nprobe 2\t1.5\t8\n",
      "date\tx\n1 Jan 2024\t0.5\n2 Jan 2024\t1.5\n",
      "date\tx\tmean flow rate\n2024 01 05\t0.5\t7\n2024 01 06\t1.5\t8\n",
      "date,x\n1 Jan 2024,0.5\n2 Jan 2024,1.5\n", "date;x\nJan 1, 2024;0,5\nJan 2, 2024;1,5\n",
      "# label\tx\nrun 1 of 2\t0.5\nrun 2 of 2\t1.5\n", "x,y,tags\n0.5,7,1;2\n1.5,8,3;4\n",
      "label,\tx\na b,\t0.5\nc d,\t1.5\n", "x y\tu\n0.5 7\t1\n1.5 8\t2\n",
      "label x\na 0,5\nb 1,5\n", "x label\n0.5 a\n1.5\tb\n", "x (m)   u (m/s)\n0.5   7\n1.5   8\n",
      "sep=,\nx\n0.5\n1.5\n", "Rate,1000\nPoints,2\nx,u\n0.5,7\n1.5,8\n",
      "# x u\n# m m/s\n0.5 7\n1.5 8\n", "# some data\n# x u\n0.5 7\n1.5 8\n",
      "\"A report\"\n(\"Time Step\" \"x\")\n1 0.5\n2 1.5\n)\n", "# t x y\n1 (0.5 7)\n2 (1.5 8)\n",
      "probe,x\n#1,0.5\nref,1.5\n", "x,u\n0.5,7\n#9,9\n\"\",\"\"\n,\n1.5,8\n",
      "t\tprobe\tx\n1\t#1\t0.5\n2\t#2\t1.5\n", "x,u\n-,-\n0.5,7\n1.5,8\n",
      "x u\n--- ---\n0.5 7\n1.5 8\n", "2024-01-05,\nx,u\n0.5,7\n1.5,8\n",
      "statistic,x\nmin,0.5\nmax,1.5\n", "T1,x\nA1,0.5\nA2,1.5\n");
  INFO(contents);
  const pj::io::Table table = table_from(contents);
  CHECK(same(table.column("x"), pj::Matrix{{0.5}, {1.5}}));
  CHECK(table.warnings().empty());
}

TEST_CASE("the names are not taken from settings or units") {
  using Names = std::vector<std::string>;
  CHECK(table_from("Rate,1000\nPoints,1\nt,u\n5,6\n").names() == Names{"t", "u"});
  CHECK(table_from("# x y u\n# m m m/s\n5 6 7\n").names() == Names{"x", "y", "u"});
  CHECK(table_from("t u\ns m/s\n5 6\n").names() == Names{"t", "u"});
  CHECK(table_from("VARIABLES = X, Y, U\nZONE I=1 F=POINT\n5 6 7\n").names().empty());
  CHECK(table_from("# Source: lab\n5,6\n").names().empty());
  CHECK(table_from("Source:,lab\n\n5,6\n").names().empty());
  CHECK(table_from("zone,u @ t=1\n5,6\n").names() == Names{"zone", "u @ t=1"});
}

TEST_CASE("spaces group thousands where something else separates the cells") {
  const pj::Matrix expected{{0.5, 101325}, {1.5, -1200000.5}};
  CHECK(same(table_from("x\tp (Pa)\n0.5\t101 325\n1.5\t-1 200 000.5\n").matrix(), expected));
  CHECK(same(table_from("0,5;101\u00a0325\n1,5;-1\u202f200\u202f000,5\n").matrix(), expected));
  CHECK(table_from("t T\n10 293\n20 294\n").warnings().empty());
  const std::string bare = "0.5\t101 325\n";
  CHECK_THROWS_WITH(table_from(bare), says("set .separator = ' '; if not, set .separator = '\\t'"));
  CHECK(same(table_from(bare, {.separator = '\t'}).matrix(), pj::Matrix{{0.5, 101325}}));
  CHECK(same(table_from(bare, {.separator = ' '}).matrix(), pj::Matrix{{0.5, 101, 325}}));
  for (const std::string cell : {"1 23", "1 2345", "1234 567", "0 125", "1,5 250"}) {
    CHECK_THROWS_WITH(table_from("x;p\n1;2\n1;" + cell), says("column 'p' holds"));
  }
}

TEST_CASE("a row without its numbers is kept") {
  const auto u = [](const std::string& contents) {
    CHECK_THROWS_WITH(table_from(contents), says("set .missing"));
    return table_from(contents, {.missing = -1}).column("u");
  };
  CHECK(same(u("u\n3\n\"\"\n\n4\n"), pj::Matrix{{3}, {-1}, {4}}));
  CHECK(same(u("u\n\"\"\n3\n\"\"\n"), pj::Matrix{{-1}, {3}, {-1}}));
  CHECK(same(u("label,u\na,n/a\nb,3\n"), pj::Matrix{{-1}, {3}}));
  CHECK(same(u("label,u\n#1,\nb,3\n"), pj::Matrix{{-1}, {3}}));
}

TEST_CASE("a zone has the number of rows that it states") {
  const std::string rows = "0.5 7\n1.5 8\n", mesh = "1 2 2\n2 1 1\n1 1 2\n";
  const std::string zone =
      GENERATE(as<std::string>(), "ZONE N=2, E=3, F=FEPOINT\n", "zone t=\"n=9\", i = 1, j = 2\n",
               "ZONE T=\"a\"\n Nodes=2, Elements=3\n DT=(DOUBLE DOUBLE)\n");
  const std::string top = "VARIABLES = \"X\"\n\"U2\"\n" + zone;
  const pj::Index last = std::count(top.begin(), top.end(), '\n') + 2;
  const pj::Matrix expected{{0.5, 7}, {1.5, 8}};
  CHECK(same(table_from(top + rows).matrix(), expected));
  for (const std::string& rest : {rows, mesh, zone + rows}) {
    CHECK_THROWS_WITH(table_from(top + rows + rest), says(".last_line = " + std::to_string(last)));
    CHECK(same(table_from(top + rows + rest, {.last_line = last}).matrix(), expected));
  }
  CHECK_THROWS_WITH(table_from(top + "0.5 7\n"), says("states 2 rows, but the table has 1"));
}

TEST_CASE("an ordinary table with a second reading earns a warning, which an option ends") {
  struct Case {
    std::string contents, warning;
    pj::Index rows;
    pj::io::TableOptions options;
    pj::Index rows_with_options;
  };
  for (const Case& doubt :
       std::vector<Case>{{"0,1\n0.5,7\n", ".header = true", 2, {.header = true}, 1},
                         {"0,1\n0.5,7\n", ".header = false", 2, {.header = false}, 2},
                         {"id,u\n#ff,1\nred,2\n", ".comments = \"\"", 1, {.comments = ""}, 2},
                         {"id,u\n#old,1\nnew,2\n", ".comments = \"#\"", 1, {.comments = "#"}, 1},
                         {"% Nodes: 3\n5 6\n7 8\n", "states 3 rows", 2, {.last_line = 3}, 2},
                         {"u\nabout 4\n5\n", "is not read as data", 1, {.skip_lines = 2}, 1},
                         {"u\n-\n5\n", "is not read as data", 1, {.skip_lines = 2}, 1},
                         {"id,u\nP1,1\nP2,2\nref,3\n", "or 4 to keep", 3, {.last_line = 4}, 3},
                         {"Re,9\nP1,1\nP2,2\n", ".skip_lines = 1", 3, {.skip_lines = 1}, 2},
                         {"x\tu\n0\t0\n1\t1.125\n", ".decimal = '.'", 2, {.decimal = '.'}, 2},
                         {"1 100\n2 200\n", "group thousands", 2, {.separator = ' '}, 2},
                         {"1,2\n3,4\n", "within a number", 2, {.separator = ','}, 2}}) {
    INFO(doubt.contents);
    const pj::io::Table table = table_from(doubt.contents);
    REQUIRE(table.warnings().size() == 1);
    CHECK_THAT(table.warnings()[0], says(doubt.warning));
    CHECK(table.rows() == doubt.rows);
    const pj::io::Table settled = table_from(doubt.contents, doubt.options);
    CHECK(settled.warnings().empty());
    CHECK(settled.rows() == doubt.rows_with_options);
  }
}

TEST_CASE("a table with two readings is refused, and the option that it names settles it") {
  struct Case {
    std::string contents, advice;
    pj::io::TableOptions options;
    pj::Vector last_column;
  };
  for (const Case& doubt : std::vector<Case>{
           {"1,50\n2,05\n", ".decimal = ','", {.decimal = ','}, pj::Vector{{1.5, 2.05}}},
           {"1,05\n2,06\n", ".separator = ','", {.separator = ','}, pj::Vector{{5.0, 6.0}}},
           {"p\n101 325\n99 000\n", "'\\t'", {.separator = '\t'}, pj::Vector{{101325.0, 99000.0}}},
           {"x\tp\n1\t950\n2\t1.250\n",
            ".decimal = '.'",
            {.decimal = '.'},
            pj::Vector{{950.0, 1.25}}},
           {"id,u\na,1\nb,2\nTotal,3\n",
            ".last_line = 3",
            {.last_line = 3},
            pj::Vector{{1.0, 2.0}}},
           {"id u\nP1 1\nP2 2\nPage 3\n", "or 4 to", {.last_line = 4}, pj::Vector{{1.0, 2.0, 3.0}}},
           {"Run 9\nP1 1\nP2 2\n", ".skip_lines = 1", {.skip_lines = 1}, pj::Vector{{1.0, 2.0}}},
           {"x,u\n<0.1,<0.2\n.5,6\n.6,7\n",
            ".skip_lines",
            {.skip_lines = 2},
            pj::Vector{{6.0, 7.0}}}}) {
    INFO(doubt.contents);
    CHECK_THROWS_WITH(table_from(doubt.contents), says(doubt.advice));
    const pj::io::Table settled = table_from(doubt.contents, doubt.options);
    CHECK(same(settled.column(settled.cols() - 1), doubt.last_column));
  }
}

TEST_CASE("none of 6000 messy tables is misread in silence") {
  int right = 0;
  for (std::uint64_t seed = 0; seed < 6000; ++seed) {
    const MessyTable messy(seed);
    std::string message;
    const Reading reading = reading_of(messy, message);
    right += reading == Reading::right ? 1 : 0;
    // A single column may have the very bytes of another table, as "36,4" has.
    const bool is_fair = reading == Reading::right ||
                         (reading == Reading::refused && message.starts_with("t.csv:")) ||
                         (reading == Reading::warned && messy.columns.size() == 1);
    if (!is_fair) FAIL_CHECK("table " << seed << ", " << message << "\n" << messy.text);
  }
  CHECK(right > 3800);  // refusing them all would pass otherwise
}

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__clang__)  // sanitisers need more address space, and end the program without it
TEST_CASE("a table that does not fit in memory is refused with that cause") {
  const Scratch scratch;
  const fs::path path = scratch.holding("t.csv", "x,u\n");
  fs::resize_file(path, std::uintmax_t{3} << 30);  // sparse
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  rlimit before{};
  REQUIRE(::getrlimit(RLIMIT_AS, &before) == 0);
  const rlimit tight{pages * ::sysconf(_SC_PAGESIZE) + (rlim_t{1} << 30), before.rlim_max};
  REQUIRE(::setrlimit(RLIMIT_AS, &tight) == 0);
  CHECK_THROWS_WITH(pj::io::read_table(path), says("t.csv: memory ran out"));
  REQUIRE(::setrlimit(RLIMIT_AS, &before) == 0);
}
#endif

TEST_CASE("random tables with a column of labels keep every number in its column") {
  pj::Random random;
  const auto pick = [&](const std::vector<std::string>& choices) {
    return choices[static_cast<std::size_t>(random.uniform(0, double(choices.size())))];
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::string gap = pick({"\t", ";", ",", ", ", ",\t"}), end = pick({"\n", "\r\n", "\r"});
    const std::string label = pick({"probe ", "1 Jan 202", "12:0", "2024-01-05 1", "run 7 of "});
    const std::vector<std::string> names{pick({"label", "the label"}), "x",
                                         pick({"u", "flow rate", "u at t 0"})};
    const auto first = static_cast<std::size_t>(trial % 3);
    const auto line = [&](const std::vector<std::string>& cells) {
      return cells[first] + gap + cells[(first + 1) % 3] + gap + cells[(first + 2) % 3] + end;
    };
    std::string contents =
        pick({"", "# a remark" + end, "Run 7 of 2024" + end + end}) + line(names);
    pj::Matrix expected(1 + trial % 7, 2);
    for (pj::Index i = 0; i < expected.rows(); ++i) {
      expected.row(i) << std::floor(random.uniform(0, 999)),
          std::floor(random.uniform(-99, 99)) / 4;
      contents += line({label + std::to_string(i), pj::detail::text(expected(i, 0)),
                        pj::detail::text(expected(i, 1))});
    }
    INFO(contents);
    const pj::io::Table table = table_from(contents);
    REQUIRE(table.cols() == 3);
    REQUIRE(same(table.matrix({"x", names[2]}), expected));
  }
}

TEST_CASE("options settle what the file leaves open") {
  CHECK(table_from("x;u\n1,250;2\n", {.decimal = ','}).column(0)[0] == 1.25);
  CHECK(same(table_from("x\n1,5\n2,5\n", {.decimal = ','}).matrix(), pj::Matrix{{1.5}, {2.5}}));
  CHECK(table_from("1|2\n", {.separator = '|'}).cols() == 2);
  CHECK(table_from("2\n1 2\n3 4\n", {.skip_lines = 1}).rows() == 2);
  CHECK(table_from("0,1\n5,6\n", {.header = true}).column("1")[0] == 6);
  CHECK(table_from("a,b\n5,6\n", {.header = false}).names().empty());
  CHECK(same(table_from("a,b,c\n1,2,3\n4,?,6\n", {.columns = {"C", "a"}}).matrix(),
             pj::Matrix{{3, 1}, {6, 4}}));
  CHECK(same(table_from("a\tb\n\t2\n3\tNA\n5\t6\n", {.missing = -1}).matrix(),
             pj::Matrix{{-1, 2}, {3, -1}, {5, 6}}));
  CHECK(same(table_from("! 5 6\n1 2 ! 3\n", {.comments = "!"}).matrix(), pj::Matrix{{1, 2}}));
  CHECK_THROWS_WITH(table_from("1\n", {.comments = "1"}), says("comments is '1'"));
  CHECK_THROWS_WITH(table_from("1\n", {.last_line = 0}), says("last_line is 0"));
  CHECK_THROWS_WITH(table_from("1\n", {.decimal = ';'}), says("decimal is ';'"));
}

TEST_CASE("columns are found by name or number, and never by a guess") {
  const pj::io::Table table = table_from("t,T,u @ t=0,u @ t=1,note\n1,2,3,4,fine\n");
  CHECK(table.column("T")[0] == 2);
  CHECK(table.column("U @ T=1")[0] == 4);
  CHECK(table.column(0)[0] == 1);
  CHECK_THROWS_WITH(table.column("u"), says("could mean column 2 or column 3"));
  CHECK_THROWS_WITH(table.column("v"), says("the columns are 't', 'T'"));
  CHECK_THROWS_WITH(table.column(5), says("0 to 4"));
  CHECK_THROWS_WITH(table.matrix(), says("t.csv:2: column 'note' holds 'fine'"));
}

TEST_CASE("CSV keeps every bit and every name, whatever the locale") {
  struct Continental : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  pj::Random random;
  pj::Matrix values(300, 5);
  for (pj::Index k = 0; k < values.size(); ++k) {
    values.data()[k] = random.normal() * std::pow(10.0, random.uniform(-320, 300));
  }
  values(0, 0) = -std::numeric_limits<double>::infinity();
  const std::vector<std::string> names{"=1+1", "a \"b\", c;\nd", "0.5", "# 'é", "'@x"};

  const Scratch scratch;
  const std::locale before = std::locale::global({std::locale(), new Continental});
  pj::io::write_csv(scratch / "t.csv", {names, values});
  const pj::io::Table table = pj::io::read_table(scratch / "t.csv");
  std::locale::global(before);
  CHECK(table.names() == names);
  CHECK(same(table.matrix(), values));
  CHECK(contents_of(scratch / "t.csv").starts_with("\"'=1+1\",\"a \"\"b\"\", c;\nd\",\"0.5\","));
  CHECK_THROWS_WITH(pj::io::Table({"x"}, values), says("1 names for 5 columns"));
}

TEST_CASE("COMSOL exports are read", "[shared]") {
  const auto table = pj::io::read_table(PINNJET_SHARED_DIR "/data/pinnacle/lid_driven_a4.dat");
  CHECK(table.rows() == 10201);  // as its comments say
  const pj::Matrix flow = table.matrix({"x", "y", "u"});
  double worst = 0;
  for (pj::Index i = 0; i < flow.rows(); ++i) {
    const double x = flow(i, 0);
    if (flow(i, 1) == 1) worst = std::max(worst, std::abs(flow(i, 2) - 4 * x * (1 - x)));
  }
  CHECK(worst < 1e-3);
  CHECK(flow.col(2).maxCoeff() == Approx(1).epsilon(1e-3));
}

}  // namespace io_tests
