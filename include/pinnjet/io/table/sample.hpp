// The first records of a table, from which its layout is worked out, and what they say of its size.
#pragma once

#include <pinnjet/io/table/text.hpp>

#include <algorithm>
#include <charconv>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinnjet::detail::formats {

/// Enough that the later half lies below any likely titles, and few enough to try each separator.
inline constexpr std::size_t sampled_records = 256;

/// A number of rows that the text above the data states.
struct StatedRows {
  Index count = 0;  ///< 0 if there is none
  Index line = 0;
  bool is_binding = false;  ///< otherwise it may count something else, and earns only a warning
};

/// What lines such as `I=4, J=2` and `Nodes: 8` count, by its name in lower case.
inline std::map<std::string, Index> counts_in(std::span<const Record> records) {
  std::map<std::string, Index> counts;
  for (const Record& record : records) {
    std::string unquoted;
    bool is_quoted = false;
    for (const char c : record.contents) {
      is_quoted = is_quoted != (c == '"');
      if (!is_quoted) unquoted += c;
    }
    const std::vector<std::string_view> parts = words(unquoted, " \t,;:=#%");
    for (std::size_t k = 1; k < parts.size(); ++k) {
      int count = 0;
      const char* end = parts[k].data() + parts[k].size();
      if (std::from_chars(parts[k].data(), end, count).ptr == end && count > 0) {
        counts[lower_case(parts[k - 1])] = count;
      }
    }
  }
  return counts;
}

struct Sample {
  std::vector<Record> records, comments;
  Index zone_end = 0;  ///< the last line of a zone's settings, which are neither names nor data
  StatedRows stated;

  Sample(const Source& source, RecordReader reader) {
    while (const auto record = records.size() < sampled_records ? reader.next() : std::nullopt) {
      if (record->kind == Record::row) records.push_back(*record);
      if (record->kind == Record::comment && records.size() + comments.size() < max_columns) {
        comments.push_back(*record);
      }
    }
    take_zone(source);
    source.require(
        !records.empty(), "the file holds no rows",
        comments.empty() ? "" : ", only comments; if they are rows, set .comments = \"\"");
  }

  /// The count that a title or a comment above `line` gives, as `Nodes: 8` or `Points,8`.
  StatedRows stated_above(Index line) const {
    if (stated.is_binding) return stated;
    for (const std::vector<Record>* lines : {&records, &comments}) {
      for (const Record& record : *lines) {
        if (record.line >= line) break;
        if (words(record.contents, " \t,;:=#%").size() != 2) continue;
        for (const auto& [name, count] : counts_in({&record, 1})) {
          if (name == "nodes" || name == "points" || name == "rows") return {count, record.line};
        }
      }
    }
    return {};
  }

 private:
  /// Reads and removes a ZONE header of Tecplot's, after which exactly N or I·J·K rows must follow.
  void take_zone(const Source& source) {
    const auto is_setting = [](const Record& record) {
      return record.contents.find('=') != std::string_view::npos;
    };
    const auto starts_zone = [](const Record& record) {
      const std::vector<std::string_view> parts = words(record.contents, " \t,");
      return !parts.empty() && lower_case(parts[0]) == "zone";
    };
    const auto zone = std::find_if(records.begin(), records.end(), [&](const Record& record) {
      const bool is_name = trimmed(record.contents).starts_with('"');
      const bool has_digit = std::any_of(record.contents.begin(), record.contents.end(), is_digit);
      return starts_zone(record) || (has_digit && !is_setting(record) && !is_name);
    });
    if (zone == records.end() || !starts_zone(*zone)) return;
    const auto end = std::find_if_not(zone + 1, records.end(), is_setting);
    if (std::none_of(zone, end, is_setting)) return;

    std::map<std::string, Index> counts = counts_in({zone, end});
    Index count = std::max(counts["n"], counts["nodes"]);
    if (count == 0 && counts["i"] + counts["j"] + counts["k"] > 0) {
      const auto extent = [&](const char* name) { return std::max<Index>(counts[name], 1); };
      count = std::max<Index>(element_count({extent("i"), extent("j"), extent("k")}), 0);
    }
    if (count == 0 && !trimmed(zone->contents).starts_with("ZONE ")) return;  // a column's name
    for (const Record& record : std::span(zone, end)) {
      const std::string settings = lower_case(record.contents);
      const std::vector<std::string_view> parts = words(settings, " \t,=");
      source.at(record.line)
          .require(
              std::none_of(parts.begin(), parts.end(),
                           [](auto part) { return part == "block" || part == "feblock"; }),
              "the zone lists one variable after another, not rows; save it with POINT packing");
    }
    stated = {count, zone->line, count > 0};
    zone_end = (end - 1)->line;
    records.erase(records.begin(), end);
    if (count > 0 && count < std::ssize(records)) records.resize(static_cast<std::size_t>(count));
  }
};

}  // namespace pinnjet::detail::formats
