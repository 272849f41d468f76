#include "messages/codec.hpp"

#include <fmt/core.h>

#include <limits>
#include <msgpack.hpp>

namespace kettle::codec {
namespace {

constexpr std::size_t max_depth = 32;

std::uint32_t length(std::size_t size) { return static_cast<std::uint32_t>(size); }

/// Walks a value without building it. Sizes that a value declares are believed only once this has passed.
struct Validator : msgpack::null_visitor {
  std::size_t depth = 0;
  bool start_array(std::uint32_t /*size*/) { return ++depth <= max_depth; }
  bool start_map(std::uint32_t /*size*/) { return ++depth <= max_depth; }
  bool end_array() { return depth-- > 0; }
  bool end_map() { return depth-- > 0; }
};

}  // namespace

void Writer::begin_map(std::size_t size) { packer().pack_map(length(size)); }
void Writer::begin_array(std::size_t size) { packer().pack_array(length(size)); }
void Writer::write_nil() { packer().pack_nil(); }
void Writer::write(bool value) { value ? packer().pack_true() : packer().pack_false(); }
void Writer::write(std::int64_t value) { packer().pack_int64(value); }
void Writer::write(std::uint64_t value) { packer().pack_uint64(value); }
void Writer::write(double value) { packer().pack_double(value); }

void Writer::write(std::string_view text) {
  packer().pack_str(length(text.size())).pack_str_body(text.data(), length(text.size()));
}

void Writer::write(const Bytes& bytes) {
  packer().pack_bin(length(bytes.data.size())).pack_bin_body(bytes.data.data(), length(bytes.data.size()));
}

void Writer::write(const ItemList& items) {
  begin_array(items.size());
  for (std::size_t index = 0; index < items.size(); ++index) write(items[index]);
}

void mismatch(std::string_view expected) { throw Mismatch(fmt::format("expected {}", expected)); }

void mismatch_in(std::string_view field, const Mismatch& cause) {
  throw Mismatch(fmt::format("{}: {}", field, cause.what()));
}

const msgpack::object* find(const msgpack::object& map, std::string_view key) {
  if (map.type != msgpack::type::MAP) mismatch("a map");
  for (const msgpack::object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (entry.key.type == msgpack::type::STR && text_of(entry.key) == key) return &entry.val;
  }
  return nullptr;
}

std::span<const msgpack::object> elements(const msgpack::object& array) {
  if (array.type != msgpack::type::ARRAY) mismatch("an array");
  return {array.via.array.ptr, array.via.array.size};
}

std::string_view text_of(const msgpack::object& packed) {
  if (packed.type == msgpack::type::STR) return {packed.via.str.ptr, packed.via.str.size};
  if (packed.type == msgpack::type::BIN) return {packed.via.bin.ptr, packed.via.bin.size};
  mismatch("a string");
}

void read(const msgpack::object& packed, bool& value) {
  if (packed.type != msgpack::type::BOOLEAN) mismatch("true or false");
  value = packed.via.boolean;
}

void read(const msgpack::object& packed, std::int64_t& value) {
  const bool fits =
      packed.type == msgpack::type::POSITIVE_INTEGER && std::in_range<std::int64_t>(packed.via.u64);
  if (!fits && packed.type != msgpack::type::NEGATIVE_INTEGER) mismatch("an integer");
  value = packed.via.i64;
}

void read(const msgpack::object& packed, std::uint64_t& value) {
  if (packed.type != msgpack::type::POSITIVE_INTEGER) mismatch("an integer that is not negative");
  value = packed.via.u64;
}

void read(const msgpack::object& packed, double& value) {
  // msgpack-c packs a whole real as an integer.
  switch (packed.type) {
    case msgpack::type::FLOAT32:
    case msgpack::type::FLOAT64: value = packed.via.f64; break;
    case msgpack::type::POSITIVE_INTEGER: value = static_cast<double>(packed.via.u64); break;
    case msgpack::type::NEGATIVE_INTEGER: value = static_cast<double>(packed.via.i64); break;
    default: mismatch("a number");
  }
}

void read(const msgpack::object& packed, std::string& text) { text = text_of(packed); }
void read(const msgpack::object& packed, Bytes& bytes) { bytes.data = text_of(packed); }

void read(const msgpack::object& packed, ItemList& items) {
  items = {};
  for (const msgpack::object& item : elements(packed)) items.push_back(text_of(item));
}

void read(const msgpack::object& packed, classad::Ad& ad) {
  auto unpacked = classad::unpack(packed);
  if (!unpacked) throw Mismatch(unpacked.error().message);
  ad = std::move(*unpacked);
}

Result<msgpack::object_handle> parse(std::string_view bytes) {
  Validator validator;
  std::size_t end = 0;
  if (!msgpack::parse(bytes.data(), bytes.size(), end, validator) || end != bytes.size()) {
    return fail(ErrorCode::invalid_input,
                fmt::format("not one msgpack value, nested at most {} deep", max_depth));
  }
  const auto point_into_bytes = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  return msgpack::unpack(bytes.data(), bytes.size(), point_into_bytes);
}

}  // namespace kettle::codec
