#include "json.hpp"

#include <pinnjet/core/checks.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace examples {

using pinnjet::checks::fail;
using pinnjet::checks::require;
using Document = nlohmann::ordered_json;

struct JsonCodec {
  static Document encode(const Json& json) {
    if (json.kind_ == Json::Kind::scalar) {
      const auto scalar = []<class T>(const T& value) {
        if constexpr (std::same_as<T, std::monostate>) {
          return Document();
        } else {
          return Document(value);
        }
      };
      return std::visit(scalar, json.scalar_);
    }
    const bool list = json.kind_ == Json::Kind::list;
    Document document = list ? Document::array() : Document::object();
    for (std::size_t i = 0; i < json.items_.size(); ++i) {
      (list ? document[i] : document[json.keys_[i]]) = encode(json.items_[i]);
    }
    return document;
  }

  static Json decode(const Document& document, int depth = 0) {
    constexpr int deepest = 100;
    require(depth <= deepest, "the JSON is nested more than ", deepest, " deep");
    if (document.is_null()) return {};
    if (document.is_boolean()) return document.get<bool>();
    if (document.is_number_unsigned()) return document.get<std::uint64_t>();
    if (document.is_number_integer()) return document.get<std::int64_t>();
    if (document.is_number_float()) return document.get<double>();
    if (document.is_string()) return document.get<std::string>();
    Json json = document.is_array() ? Json::list() : Json::object();
    for (auto item = document.begin(); item != document.end(); ++item) {
      if (document.is_object()) json.keys_.push_back(item.key());
      json.items_.push_back(decode(*item, depth + 1));
    }
    return json;
  }
};

Json::Json(std::initializer_list<Member> members) : kind_(Kind::object) {
  for (const Member& member : members) (*this)[member.key] = member.value;
}

Json Json::list() {
  Json json;
  json.kind_ = Kind::list;
  return json;
}

Json Json::object() {
  Json json;
  json.kind_ = Kind::object;
  return json;
}

Json& Json::operator[](const std::string& key) {
  if (is_null()) kind_ = Kind::object;
  if (kind_ != Kind::object) fail("cannot set '", key, "' in ", dump(), ": it is not an object");
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  if (found != keys_.end()) return items_[found - keys_.begin()];
  keys_.push_back(key);
  return items_.emplace_back();
}

void Json::push_back(Json item) {
  if (is_null()) kind_ = Kind::list;
  if (kind_ != Kind::list) fail("cannot append to ", dump(), ": it is not a list");
  items_.push_back(std::move(item));
}

const Json& Json::at(const std::string& key) const {
  const auto found = std::find(keys_.begin(), keys_.end(), key);
  require(found != keys_.end(), "the JSON has no member '", key, "'");
  return items_[found - keys_.begin()];
}

const std::vector<Json>& Json::items() const {
  if (kind_ != Kind::list) fail(dump(), " is not a list");
  return items_;
}

const std::string& Json::string() const {
  if (const auto* value = std::get_if<std::string>(&scalar_)) return *value;
  fail(dump(), " is not a string");
}

std::int64_t Json::integer() const {
  if (const auto* value = std::get_if<std::int64_t>(&scalar_)) return *value;
  const auto* value = std::get_if<std::uint64_t>(&scalar_);
  if (value != nullptr && std::in_range<std::int64_t>(*value)) {
    return static_cast<std::int64_t>(*value);
  }
  fail(dump(), " is not a signed 64-bit whole number");
}

double Json::number() const {
  if (is_null()) return std::numeric_limits<double>::quiet_NaN();
  if (const auto* value = std::get_if<double>(&scalar_)) return *value;
  if (const auto* value = std::get_if<std::int64_t>(&scalar_)) return static_cast<double>(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&scalar_)) return static_cast<double>(*value);
  fail(dump(), " is not a number");
}

bool Json::contains(const std::string& key) const {
  return std::find(keys_.begin(), keys_.end(), key) != keys_.end();
}

bool Json::is_null() const {
  return kind_ == Kind::scalar && std::holds_alternative<std::monostate>(scalar_);
}

bool Json::operator==(const Json& other) const {
  return kind_ == other.kind_ && scalar_ == other.scalar_ && keys_ == other.keys_ &&
         items_ == other.items_;
}

std::string Json::dump(int indent) const {
  // A path need not be UTF-8, and must not stop the results from being saved.
  return JsonCodec::encode(*this).dump(indent, ' ', false, Document::error_handler_t::replace);
}

Json Json::parse(const std::string& text) {
  try {
    return JsonCodec::decode(Document::parse(text));
  } catch (const Document::exception& error) {
    const std::string message = error.what();
    fail(message.substr(message.find("] ") + 2));  // drops "[json.exception.NAME] "
  }
}

}  // namespace examples
