// Converts plain data to and from JSON, given one list of members per struct.
//
// A struct takes part through FIELDS, or by overloading `members(visit, value)` in this namespace.
// Decoding throws std::runtime_error with the path to the value at fault. A missing key is an error
// unless its member is optional or `added`; unknown keys are ignored.
#pragma once

#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "model/truth.h"

// Inside `members`: these members of `value`, each under its own name.
#define OOMFUZZ_KEY(member) visit(#member, value.member);
#define KEYS(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OOMFUZZ_KEY, __VA_ARGS__))
// Likewise, for keys that some files of this format lack.
#define OOMFUZZ_ADDED_KEY(member) visit.added(#member, value.member);
#define ADDED_KEYS(...) NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(OOMFUZZ_ADDED_KEY, __VA_ARGS__))
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FIELDS(Type, ...) \
  void members(auto& visit, Type& value) { KEYS(__VA_ARGS__) }

namespace oomfuzz::formats {

using Json = nlohmann::ordered_json;

template <typename T, template <typename...> typename Template>
constexpr bool is_a = false;
template <typename... Arguments, template <typename...> typename Template>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <typename T>
constexpr bool is_scalar = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <typename T>
Json to_json(const T& value);
template <typename T>
void from_json(const Json& json, T& value);

struct Writer {
  Json& object;

  template <typename T>
  void operator()(const char* key, const T& member) {
    object[key] = to_json(member);
  }

  // A key that some files of this format lack.
  void added(const char* key, const auto& member) { (*this)(key, member); }

  // The members of `member` go into this object, as nulls if it is empty.
  template <typename T>
  void inline_optional(const char* /*telltale*/, std::optional<T>& member) {
    Json inner = to_json(member.value_or(T{}));
    for (const auto& item : inner.items()) object[item.key()] = member ? item.value() : Json();
  }

  void inline_fields(const model::Fields& fields) {
    for (const auto& [name, value] : fields) {
      object[name] = nullptr;
      if (const auto* text = std::get_if<std::string>(&value)) object[name] = *text;
      if (const auto* number = std::get_if<std::int64_t>(&value)) object[name] = *number;
    }
  }
};

struct Reader {
  const Json& object;

  template <typename T>
  void operator()(const char* key, T& member) {
    const auto found = object.find(key);
    try {
      if (found != object.end()) return from_json(*found, member);
      if (!is_a<T, std::optional>) throw std::runtime_error("missing");
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(key) + ": " + error.what());
    }
  }

  void added(const char* key, auto& member) {
    if (object.contains(key)) (*this)(key, member);
  }

  template <typename T>
  void inline_optional(const char* telltale, std::optional<T>& member) {
    if (!object.value(telltale, Json()).is_null()) from_json(object, member.emplace());
  }

  void inline_fields(model::Fields& fields) const {
    for (const auto& field : model::fields_of({})) {
      const auto found = object.find(field.first);
      if (found == object.end()) continue;
      auto& value = fields[field.first];
      if (found->is_string()) value = found->get<std::string>();
      if (found->is_number_integer()) value = found->get<std::int64_t>();
    }
  }
};

template <typename T>
Json to_json(const T& value) {
  if constexpr (is_scalar<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return model::name_of(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value ? formats::to_json(*value) : Json();
  } else if constexpr (is_a<T, std::vector> || is_a<T, std::deque> || is_a<T, std::set>) {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(formats::to_json(item));
    return array;
  } else if constexpr (is_a<T, std::map>) {
    Json object = Json::object();
    for (const auto& [name, item] : value) object[model::name_of(name)] = item;
    return object;
  } else {
    Json object = Json::object();
    Writer writer{object};
    members(writer, const_cast<T&>(value));  // one list serves both ways; the writer only reads
    return object;
  }
}

inline void expect(bool holds, const char* what, const Json& json) {
  if (!holds)
    throw std::runtime_error("expected " + std::string(what) + ", found " + json.type_name());
}

template <typename T>
void from_json(const Json& json, T& value) {
  if constexpr (is_scalar<T>) {
    const Json like = T{};
    expect(like.is_number() ? json.is_number() : json.type() == like.type(), like.type_name(),
           json);
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      const bool fits = json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                                  : json.is_number_integer() &&
                                                        std::in_range<T>(json.get<std::int64_t>());
      if (!fits) throw std::runtime_error(json.dump() + " is no whole number of a possible size");
    }
    value = json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    expect(json.is_string(), "string", json);
    const auto known = model::named<T>(json.get<std::string>());
    if (!known) throw std::runtime_error("unknown name " + json.dump());
    value = *known;
  } else if constexpr (is_a<T, std::optional>) {
    if (!json.is_null()) formats::from_json(json, value.emplace());
  } else if constexpr (is_a<T, std::vector> || is_a<T, std::deque>) {
    expect(json.is_array(), "array", json);
    for (const Json& item : json) formats::from_json(item, value.emplace_back());
  } else if constexpr (is_a<T, std::set>) {
    std::vector<typename T::value_type> items;
    formats::from_json(json, items);
    value = T(items.begin(), items.end());
  } else if constexpr (is_a<T, std::map>) {
    expect(json.is_object(), "object", json);
    for (const auto& item : json.items()) {
      typename T::key_type name{};
      formats::from_json(item.key(), name);
      formats::from_json(item.value(), value[name]);
    }
  } else {
    expect(json.is_object(), "object", json);
    Reader reader{json};
    members(reader, value);
  }
}

// The program's strings may hold any bytes; those that are not UTF-8 become U+FFFD.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace oomfuzz::formats
