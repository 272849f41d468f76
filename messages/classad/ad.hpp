#pragma once

#include <cstdint>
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
  explicit Ad(std::shared_ptr<const Ad> parent) : parent_(std::move(parent)) {}

  /// An attribute that the ad has already keeps its place and its spelling.
  void set(Name name, Expr expr);
  void set(Name name, Value literal) { set(name, Expr(std::move(literal))); }
  /// Sets every attribute that `changes` has, its parents' included.
  void update(const Ad& changes);
  /// Removes this ad's own attribute. A parent's shows through again.
  void erase(Name name);
  void reserve(std::size_t count) { attributes_.reserve(count); }

  /// Looks here, then in the parents. Null if there is none. Valid until the ad is changed.
  [[nodiscard]] const Expr* find(Name name) const {
    for (const Ad* ad = this; ad != nullptr; ad = ad->parent_.get()) {
      if (const Attribute* found = ad->find_own(name)) return &found->expr;
    }
    return nullptr;
  }
  [[nodiscard]] const Attribute* find_own(Name name) const {
    if (index_.empty()) {
      for (const Attribute& attribute : attributes_) {
        if (attribute.name == name) return &attribute;
      }
      return nullptr;
    }
    for (std::size_t slot = first_slot(name); index_[slot] != 0; slot = next_slot(slot)) {
      const Attribute& attribute = attributes_[index_[slot] - 1];
      if (attribute.name == name) return &attribute;
    }
    return nullptr;
  }
  /// In the order in which they were first set.
  [[nodiscard]] std::span<const Attribute> own() const { return attributes_; }
  /// Own and inherited attributes, each name once.
  [[nodiscard]] std::vector<Attribute> all() const;
  /// The same, in alphabetical order.
  [[nodiscard]] std::vector<Attribute> sorted() const;

  [[nodiscard]] const std::shared_ptr<const Ad>& parent() const { return parent_; }
  void set_parent(std::shared_ptr<const Ad> parent) { parent_ = std::move(parent); }

  /// Whether `all()` is the same, in whatever order.
  bool operator==(const Ad& other) const;

 private:
  [[nodiscard]] std::size_t first_slot(Name name) const {
    constexpr std::uint32_t golden_ratio = 0x9e3779b1;
    return (static_cast<std::uint32_t>(name.id() * golden_ratio) * std::uint64_t{index_.size()}) >> 32U;
  }
  [[nodiscard]] std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (index_.size() - 1); }
  void add_to_index(std::size_t position);
  void rebuild_index();

  std::vector<Attribute> attributes_;
  /// A hash table of positions plus one. A small ad has none.
  std::vector<std::uint32_t> index_;
  std::shared_ptr<const Ad> parent_;
};

}  // namespace kettle::classad
