#pragma once

#include <any>
#include <memory>

#include "messages/protocol.hpp"

namespace kettle {

/// Where a message came from, and so where a reply goes.
struct Origin {
  Address sender;
  RequestId request;
  /// That of the link it came over, or the node's own. It is never null in a delivered letter.
  std::shared_ptr<const Principal> principal;

  /// The sender, taken as an actor that speaks this protocol.
  template <class Of>
  [[nodiscard]] Proxy<Of> as() const {
    return {sender.link, sender.instance};
  }
};

struct Letter {
  Address to;
  Origin from;
  std::any message;
};

/// Takes letters from any thread. One to an actor that has ended is dropped.
class Mailbox {
 public:
  virtual ~Mailbox() = default;
  virtual void post(Letter letter) = 0;
};

}  // namespace kettle
