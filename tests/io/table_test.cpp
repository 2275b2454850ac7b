#include <pinnjet/core/random.hpp>

#include <cmath>
#include <limits>
#include <locale>

#include "io/files.hpp"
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
  CHECK(table_from("\xb5,t\n1,2\n").column("µ")[0] == 1);
}

TEST_CASE("tables without a header keep every row") {
  CHECK(same(table_from("1 2\n3 4\n").matrix(), pj::Matrix{{1, 2}, {3, 4}}));
  CHECK(same(table_from("A title here\n\t1\t2\n").matrix(), pj::Matrix{{1, 2}}));
  CHECK(same(table_from("7\n1e-999\n").matrix(), pj::Matrix{{7}, {0}}));
  CHECK(table_from("1,2\n").names().empty());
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
      {std::string("1,2\n3,\0\0", 8), "t.csv:2: a zero byte"},
  }));
  INFO(contents);
  CHECK_THROWS_WITH(table_from(contents), says(message));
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
