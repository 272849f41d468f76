#pragma once

// Packs structs that list their fields as msgpack maps, and reads them back. A field that is missing keeps
// its default and one that is unknown is ignored, so that versions can be mixed. A variant is the map of its
// case, with the case's name under "type".
//
// This header is slow to compile. Logic has no need of it.

#include <array>
#include <map>
#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "messages/bytes.hpp"
#include "messages/classad/packing.hpp"
#include "messages/ids.hpp"
#include "messages/item_list.hpp"

namespace kettle::codec {

/// The names in a struct's KETTLE_FIELDS.
template <HasFields T>
inline constexpr auto names_of = [] {
  std::array<std::string_view, std::tuple_size_v<decltype(std::declval<T&>().fields())>> names{};
  std::string_view rest = T::field_names;
  for (auto& name : names) {
    rest.remove_prefix(rest.find_first_not_of(", "));
    name = rest.substr(0, rest.find_first_of(", "));
    rest.remove_prefix(name.size());
  }
  return names;
}();

/// Calls `visit(name, field)` for each field.
template <class T, class Visit>
void for_each_field(T& value, Visit visit) {
  std::apply(
      [&](auto&... field) {
        [[maybe_unused]] std::size_t index = 0;
        (visit(names_of<std::remove_const_t<T>>[index++], field), ...);
      },
      value.fields());
}

class Writer {
 public:
  explicit Writer(std::string& out) : sink_{out} {}

  void begin_map(std::size_t size);
  void begin_array(std::size_t size);
  void write_nil();

  void write(bool value);
  void write(std::int64_t value);
  void write(std::uint64_t value);
  void write(double value);
  void write(std::string_view text);
  void write(const Bytes& bytes);
  void write(const ItemList& items);
  void write(const classad::Ad& ad) { classad::pack(ad, sink_.out); }
  void write(std::monostate /*unknown*/) { begin_map(0); }
  void write(std::int32_t value) { write(std::int64_t{value}); }
  void write(std::uint32_t value) { write(std::uint64_t{value}); }

  template <class Enum>
  requires std::is_enum_v<Enum>
  void write(Enum value) { write(static_cast<std::int64_t>(value)); }

  template <class Tag, class Value>
  void write(const Id<Tag, Value>& id) {
    write(id.value);
  }

  template <class T>
  void write(const std::optional<T>& value) {
    value ? write(*value) : write_nil();
  }

  template <class T>
  void write(const std::vector<T>& values) {
    begin_array(values.size());
    for (const T& value : values) write(value);
  }

  template <class T>
  void write(const std::map<std::string, T>& values) {
    begin_map(values.size());
    for (const auto& [key, value] : values) {
      write(std::string_view(key));
      write(value);
    }
  }

  template <HasFields T>
  void write(const T& value) {
    begin_map(names_of<T>.size());
    write_fields(value);
  }

  template <class... Cases>
  void write(const std::variant<Cases...>& value) {
    std::visit(Overloaded{[this](std::monostate unknown) { write(unknown); },
                          [this]<HasFields Case>(const Case& held) {
                            begin_map(names_of<Case>.size() + 1);
                            write(std::string_view("type"));
                            write(Case::type_name);
                            write_fields(held);
                          }},
               value);
  }

  /// The entries of a struct's map, for a caller that has begun a larger one.
  template <class T>
  void write_fields(const T& value) {
    for_each_field(value, [this](std::string_view name, const auto& field) {
      write(name);
      write(field);
    });
  }

 private:
  struct Sink {
    std::string& out;
    void write(const char* bytes, std::size_t size) { out.append(bytes, size); }
  };

  msgpack::packer<Sink> packer() { return {sink_}; }

  Sink sink_;
};

/// Thrown by `read`, and turned into an `Error` by `unpack` and `convert`.
struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The value under `key` in a map, or null.
const msgpack::object* find(const msgpack::object& map, std::string_view key);
std::span<const msgpack::object> elements(const msgpack::object& array);
std::string_view text_of(const msgpack::object& packed);
[[noreturn]] void mismatch(std::string_view expected);
[[noreturn]] void mismatch_in(std::string_view field, const Mismatch& cause);

void read(const msgpack::object& packed, bool& value);
void read(const msgpack::object& packed, std::int64_t& value);
void read(const msgpack::object& packed, std::uint64_t& value);
void read(const msgpack::object& packed, double& value);
void read(const msgpack::object& packed, std::string& text);
void read(const msgpack::object& packed, Bytes& bytes);
void read(const msgpack::object& packed, ItemList& items);
void read(const msgpack::object& packed, classad::Ad& ad);

template <class T>
void read(const msgpack::object& packed, std::optional<T>& value);
template <class T>
void read(const msgpack::object& packed, std::vector<T>& values);
template <class T>
void read(const msgpack::object& packed, std::map<std::string, T>& values);
template <HasFields T>
void read(const msgpack::object& packed, T& value);
template <class... Cases>
void read(const msgpack::object& packed, std::variant<Cases...>& value);

template <std::integral Narrow>
void read(const msgpack::object& packed, Narrow& value) {
  std::int64_t wide = 0;
  read(packed, wide);
  if (!std::in_range<Narrow>(wide)) mismatch("a smaller number");
  value = static_cast<Narrow>(wide);
}

template <class Enum>
requires std::is_enum_v<Enum>
void read(const msgpack::object& packed, Enum& value) {
  std::underlying_type_t<Enum> number{};
  read(packed, number);
  value = static_cast<Enum>(number);
}

template <class Tag, class Value>
void read(const msgpack::object& packed, Id<Tag, Value>& id) {
  read(packed, id.value);
}

template <class T>
void read(const msgpack::object& packed, std::optional<T>& value) {
  value.reset();
  if (packed.type != msgpack::type::NIL) read(packed, value.emplace());
}

template <class T>
void read(const msgpack::object& packed, std::vector<T>& values) {
  values.clear();
  for (const msgpack::object& element : elements(packed)) read(element, values.emplace_back());
}

template <class T>
void read(const msgpack::object& packed, std::map<std::string, T>& values) {
  if (packed.type != msgpack::type::MAP) mismatch("a map");
  values.clear();
  for (const msgpack::object_kv& entry : std::span(packed.via.map.ptr, packed.via.map.size)) {
    read(entry.val, values[std::string(text_of(entry.key))]);
  }
}

template <HasFields T>
void read(const msgpack::object& packed, T& value) {
  std::string_view reading;
  if (packed.type != msgpack::type::MAP) mismatch("a map");
  try {
    for_each_field(value, [&](std::string_view name, auto& field) {
      reading = name;
      if (const msgpack::object* found = find(packed, name)) read(*found, field);
    });
  } catch (const Mismatch& cause) {
    mismatch_in(reading, cause);
  }
}

/// A variant that has `std::monostate` takes it for a case that this version does not know.
template <class... Cases>
void read(const msgpack::object& packed, std::variant<Cases...>& value) {
  const msgpack::object* tag = find(packed, "type");
  const std::string_view type = tag != nullptr ? text_of(*tag) : "";
  const auto read_case = [&]<class Case>(std::type_identity<Case>) {
    if constexpr (HasFields<Case>) {
      if (type != Case::type_name) return false;
      read(packed, value.template emplace<Case>());
      return true;
    }
    return false;
  };
  if ((read_case(std::type_identity<Cases>{}) || ...)) return;
  if constexpr ((std::is_same_v<Cases, std::monostate> || ...)) {
    value = std::monostate{};
  } else {
    mismatch("a known \"type\"");
  }
}

/// Parses exactly one msgpack value, in memory proportional to `bytes`, which the result points into.
Result<msgpack::object_handle> parse(std::string_view bytes);

template <class T>
Result<T> convert(const msgpack::object& packed) {
  try {
    T value{};
    read(packed, value);
    return value;
  } catch (const Mismatch& cause) {
    return fail(ErrorCode::invalid_input, cause.what());
  }
}

template <class T>
std::string pack(const T& value) {
  std::string bytes;
  Writer(bytes).write(value);
  return bytes;
}

template <class T>
Result<T> unpack(std::string_view bytes) {
  const auto parsed = parse(bytes);
  if (!parsed) return fail(parsed.error());
  return convert<T>(parsed->get());
}

}  // namespace kettle::codec
