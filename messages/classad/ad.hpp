#pragma once

#include <memory>
#include <span>
#include <vector>

#include "messages/classad/expr.hpp"
#include "messages/classad/name.hpp"

namespace kettle::classad {

struct Attribute {
  Name name;
  Expr expr;
};

/// Named expressions. What an ad lacks is looked up in its parent, so like ads share most of their memory.
class Ad {
 public:
  Ad() = default;
  explicit Ad(std::shared_ptr<const Ad> parent);

  void set(Name name, Expr expr);
  void set(Name name, Value literal);
  /// Sets every attribute that `changes` has, its parents' included.
  void update(const Ad& changes);
  /// Removes this ad's own attribute. A parent's shows through again.
  void erase(Name name);

  /// Looks here, then in the parents. Null if there is none.
  [[nodiscard]] const Expr* find(Name name) const;
  [[nodiscard]] std::span<const Attribute> own() const;
  /// Own and inherited attributes, each name once.
  [[nodiscard]] std::vector<Attribute> all() const;

  [[nodiscard]] const std::shared_ptr<const Ad>& parent() const;
  void set_parent(std::shared_ptr<const Ad> parent);

  /// Whether `all()` is the same, in whatever order.
  bool operator==(const Ad& other) const;
};

}  // namespace kettle::classad
