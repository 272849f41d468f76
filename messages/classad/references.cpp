#include "messages/classad/references.hpp"

#include <algorithm>
#include <unordered_set>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/internal/parser.hpp"

namespace kettle::classad {
namespace {

/// Where an expression is evaluated.
struct Place {
  /// In each of a list of ads, which may be the target's, so that any name may be either side's.
  bool either_side = false;
  /// Inside the text that `eval` was given.
  bool in_eval = false;
};

bool calls(const CallNode& node, std::string_view name) {
  return node.function != nullptr && node.function->name == name;
}

void sort_and_deduplicate(std::vector<Name>& names) {
  std::erase(names, no_name());
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
}

/// Errs towards too many names. It recurses within an expression only, and queues the attributes that it
/// meets.
class Finder {
 public:
  Finder(const Ad& my, UnknownNames unknown) : my_(my), unknown_(unknown) {}

  void walk(const Expr& expr, Place place) {
    const Cell cell = plain(expr);
    if (is_reference(cell)) {
      reference(cell, place);
    } else if (cell.kind == Kind::list) {
      for (const Expr& item : items_in(cell)) walk(item, place);
    } else if (cell.kind == Kind::ad) {
      for (const Attribute& attribute : ad_in(cell).own()) walk(attribute.expr, place);
    } else if (cell.kind == Kind::operation) {
      operation(operation_in(cell), place);
    }
  }

  /// Whether the ad has it.
  bool read_own(Name name, Place place) {
    found_.own.push_back(name);
    const Expr* expr = my_.find(name);
    const std::uint64_t visit = std::uint64_t{name.id()} * 2 + (place.either_side ? 1 : 0);
    if (expr != nullptr && expr->literal() == nullptr && visited_.insert(visit).second) {
      pending_.push_back({*expr, {.either_side = place.either_side}});
    }
    return expr != nullptr;
  }

  References finish() && {
    while (!pending_.empty()) {
      const Pending next = std::move(pending_.back());
      pending_.pop_back();
      walk(next.expr, next.place);
    }
    sort_and_deduplicate(found_.own);
    sort_and_deduplicate(found_.target);
    return std::move(found_);
  }

 private:
  struct Pending {
    Expr expr;
    Place place;
  };

  /// Turns a late reference into a plain one, which has `no_name` if it is not to be listed.
  Cell plain(const Expr& expr) {
    const Cell written = cell_of(expr);
    Cell cell = bound(written);
    if (!is_late(written) || unknown_ == UnknownNames::left_out) return cell;
    if (const auto name = intern_in(Room::reported, spelling_in(written))) {
      cell.integer = std::bit_cast<std::int64_t>(*name);
    } else {
      found_.any = true;
    }
    return cell;
  }

  void read(Kind kind, Name name, Place place) {
    const bool here = (kind != Kind::target_reference || place.either_side) && read_own(name, place);
    if (place.either_side || (!here && kind != Kind::my_reference)) found_.target.push_back(name);
    // A whole ad is in hand, and anything may be taken from it.
    if (!here && names_scope(name)) found_.any = true;
  }

  void reference(Cell cell, Place place) {
    // With no target, an attribute of that name stands in for it.
    if (cell.kind == Kind::target_reference && my_.find("TARGET"_attr) != nullptr) {
      read_own("TARGET"_attr, place);
      read_own(name_in(cell), place);
    }
    read(cell.kind, name_in(cell), place);
  }

  void operation(const Operation& node, Place place) {
    if (node.form == Form::root_selection) {
      read(Kind::my_reference, name_in(plain(node.operands[0].expr)), place);
    } else if (node.form == Form::selection) {
      selection(node.operands[0].expr, name_in(plain(node.operands[1].expr)), place);
    } else if (node.form == Form::call) {
      call(as_call(node), place);
    } else {
      for (const Operand& operand : node.operands) walk(operand.expr, place);
    }
  }

  void selection(const Expr& base, Name name, Place place) {
    const Cell cell = bound(cell_of(base));
    if (cell.kind == Kind::reference && names_scope(name_in(cell)) && my_.find(name_in(cell)) == nullptr) {
      read(Kind::my_reference, name, place);
      return;
    }
    walk(base, place);
    // What a nested ad lacks comes from the ad around it, which may be either.
    read(Kind::my_reference, name, place);
    found_.target.push_back(name);
  }

  void call(const CallNode& node, Place place) {
    if (calls(node, "eval") && node.operands.size() == 1) {
      evaluated(node.operands[0].expr, place);
    } else if (!node.operands.empty() && (calls(node, "countMatches") || calls(node, "evalInEachContext"))) {
      walk(node.operands[0].expr, {.either_side = true, .in_eval = place.in_eval});
      for (const Operand& operand : std::span(node.operands).subspan(1)) walk(operand.expr, place);
    } else {
      for (const Operand& operand : node.operands) walk(operand.expr, place);
    }
  }

  void evaluated(const Expr& argument, Place place) {
    const Cell cell = cell_of(argument);
    if (cell.kind != Kind::string && argument.literal() != nullptr) return;
    // Parsing stops for good at the first failure or `eval` within `eval`, which bounds the work.
    if (cell.kind == Kind::string && !place.in_eval && !found_.any) {
      if (auto inner = parse_evaluated(string_in(cell))) {
        pending_.push_back({std::move(*inner), {.either_side = place.either_side, .in_eval = true}});
        return;
      }
    }
    found_.any = true;
    walk(argument, place);
  }

  const Ad& my_;
  UnknownNames unknown_;
  References found_;
  std::vector<Pending> pending_;
  std::unordered_set<std::uint64_t> visited_;
};

}  // namespace

References references(const Expr& expr, const Ad& my, UnknownNames unknown) {
  Finder finder(my, unknown);
  finder.walk(expr, {});
  return std::move(finder).finish();
}

References references(std::span<const Name> names, const Ad& my, UnknownNames unknown) {
  Finder finder(my, unknown);
  for (const Name name : names) finder.read_own(name, {});
  return std::move(finder).finish();
}

Ad project(const Ad& ad, std::span<const Name> names) {
  Ad projected;
  projected.reserve(names.size());
  bool constant = true;
  const auto copy = [&](Name name) {
    // By way of the attribute, so that the ad's spelling is kept and not the caller's.
    for (const Ad* holder = &ad; holder != nullptr; holder = holder->parent().get()) {
      if (const Attribute* attribute = holder->find_own(name)) {
        projected.set(attribute->name, attribute->expr);
        constant = constant && attribute->expr.literal() != nullptr;
        return;
      }
    }
  };
  std::ranges::for_each(names, copy);
  if (constant) return projected;
  const References read = references(names, ad, UnknownNames::left_out);
  if (read.any) {
    projected.update(ad);
  } else {
    std::ranges::for_each(read.own, copy);
  }
  return projected;
}

}  // namespace kettle::classad
