// A JSON value that is cheap to include. nlohmann_json reads and writes it, in json.cpp.
//
//   Json run{{"model", "tanh"}, {"widths", std::vector{2, 20, 1}}, {"fit", {{"slope", -4.0}}}};
//   run["losses"].push_back(0.5);
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace examples {

class Json {
 public:
  struct Member;

  /// null
  Json() = default;
  /// An object, which keeps its members in order.
  Json(std::initializer_list<Member> members);

  template <class T>
  requires std::is_arithmetic_v<T> Json(T value) {
    if constexpr (std::same_as<T, bool>) {
      scalar_ = value;
    } else if constexpr (std::floating_point<T>) {
      scalar_ = static_cast<double>(value);
    } else if (value > 0) {  // one representation for each whole number, so that == works
      scalar_ = static_cast<std::uint64_t>(value);
    } else {
      scalar_ = static_cast<std::int64_t>(value);
    }
  }

  /// A string from text, and a list from any other range, an Eigen vector included.
  template <class T>
  requires requires(const T& range) {
    std::begin(range);
  } || std::convertible_to<T, const char*> Json(const T& value) {
    if constexpr (std::convertible_to<const T&, std::string_view>) {
      scalar_ = std::string(value);
    } else {
      kind_ = Kind::list;
      for (const auto& item : value) items_.emplace_back(item);
    }
  }

  template <class T>
  Json(const std::optional<T>& value) {
    if (value) *this = Json(*value);
  }

  static Json list();
  static Json object();

  /// The member `key`, added if it is missing. null becomes an object.
  Json& operator[](const std::string& key);
  /// null becomes a list.
  void push_back(Json item);

  /// These throw if the value is of another kind, or has no such member.
  const Json& at(const std::string& key) const;
  const std::vector<Json>& items() const;
  const std::string& string() const;
  std::int64_t integer() const;
  double number() const;  ///< NaN for null, which is how non-finite numbers are written

  bool contains(const std::string& key) const;
  const std::vector<std::string>& keys() const { return keys_; }
  bool is_null() const;
  bool operator==(const Json& other) const;

  /// Numbers keep every bit. A negative `indent` gives one line.
  std::string dump(int indent = -1) const;
  static Json parse(const std::string& text);

 private:
  friend struct JsonCodec;
  enum class Kind { scalar, list, object };

  Kind kind_ = Kind::scalar;
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string> scalar_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

struct Json::Member {
  std::string key;
  Json value;
};

}  // namespace examples
