#pragma once

#include <string>

namespace kettle {

/// Text or not, it packs as msgpack's binary type.
struct Bytes {
  std::string data;
};

}  // namespace kettle
