#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/url/url_text.hpp"

namespace kettle::url {

struct Patience {
  /// How long a transfer may go without moving a byte.
  std::chrono::seconds stall{};
  /// Before the second try. Each later pause is twice the last.
  std::chrono::milliseconds first_pause{};
};

/// Moves one file at a time, and keeps its connections for the next.
class Http {
 public:
  explicit Http(Patience patience);

  Result<> get(const Item& item);
  Result<> put(const Item& item);

 private:
  struct Failure {
    Error error;
    bool may_pass = false;
  };
  using Outcome = std::optional<Failure>;

  Result<> with_retries(const std::function<Outcome()>& attempt) const;
  Outcome get_once(const Item& item);
  Outcome put_once(const Item& item);
  /// `local_failure` is where the callbacks leave theirs.
  Outcome perform(const Item& item, const std::optional<Error>& local_failure);
  void prepare(const Item& item);

  Patience patience_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace kettle::url
