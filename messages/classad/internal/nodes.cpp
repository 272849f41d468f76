#include "messages/classad/internal/nodes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "messages/classad/limits.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

Expr owning(Kind kind, const detail::Node* node) { return Expr(Internals::adopt({kind, 0, {.node = node}})); }

void fill(Operation& operation, Form form, std::vector<Operand> operands) {
  operation.form = form;
  operation.operands = std::move(operands);
  for (const Operand& operand : operation.operands) operation.extent.add_child(operand.expr);
  operation.extent.constant = false;
}

}  // namespace

void detail::release(Cell cell) noexcept {
  if (cell.node->owners.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (cell.kind == Kind::string) {
    ::operator delete(const_cast<Node*>(cell.node));
  } else if (cell.kind == Kind::list) {
    delete static_cast<const ListNode*>(cell.node);
  } else if (cell.kind == Kind::ad) {
    delete static_cast<const AdNode*>(cell.node);
  } else if (operation_in(cell).form == Form::call) {
    delete static_cast<const CallNode*>(cell.node);
  } else if (is_late(cell)) {
    delete &late_in(cell);
  } else {
    delete static_cast<const Operation*>(cell.node);
  }
}

void Extent::add_child(const Expr& child) {
  const Extent part = extent_of(cell_of(child));
  terms += part.terms;
  depth = std::max(depth, part.depth + 1);
  constant = constant && part.constant;
}

bool Extent::within_limits() const { return terms <= limits::terms && depth <= limits::nesting; }

Extent extent_of(Cell cell) {
  if (cell.kind > Kind::string) return static_cast<const Branch*>(cell.node)->extent;
  if (cell.kind == Kind::string) return {.terms = 1 + string_in(cell).size() / limits::bytes_per_term};
  return {.constant = !is_reference(cell)};
}

Result<Expr> within_limits(Expr made) {
  if (cell_of(made).kind == Kind::string || extent_of(cell_of(made)).within_limits()) return made;
  return fail(ErrorCode::limit_exceeded,
              fmt::format("the value has more than {} terms, or is nested more than {} deep", limits::terms,
                          limits::nesting));
}

std::int64_t truncated(double real) {
  if (std::isnan(real)) return 0;
  if (real >= 0x1p63) return std::numeric_limits<std::int64_t>::max();
  return static_cast<std::int64_t>(std::max(real, -0x1p63));
}

Expr make_reference(Name name) {
  return Expr(Internals::adopt({Kind::reference, 0, {std::bit_cast<std::int64_t>(name)}}));
}

Expr make_reference(Name prefix, Name name) {
  const Kind kind = prefix == "MY"_attr ? Kind::my_reference : Kind::target_reference;
  return Expr(Internals::adopt({kind, Internals::spelling(prefix), {std::bit_cast<std::int64_t>(name)}}));
}

Expr make_reference(std::optional<Name> prefix, std::string_view spelling) {
  const std::optional<Name> known = find_as_spelt(spelling);
  const Name name = known.value_or(no_name());
  Expr plain = prefix ? make_reference(*prefix, name) : make_reference(name);
  if (known) return plain;
  auto node = std::make_unique<LateReference>();
  fill(*node, Form::late_reference, {});
  node->unbound = cell_of(plain);
  node->spelling = spelling;
  node->lower_case = to_lower(spelling);
  node->name.store(node->unbound.integer, std::memory_order_relaxed);
  return owning(Kind::operation, node.release());
}

Expr make_list(std::vector<Expr> items) {
  auto node = std::make_unique<ListNode>();
  node->items = std::move(items);
  for (const Expr& item : node->items) node->extent.add_child(item);
  return owning(Kind::list, node.release());
}

Expr make_ad(Ad parentless) {
  auto node = std::make_unique<AdNode>();
  node->ad = std::move(parentless);
  for (const Attribute& attribute : node->ad.own()) node->extent.add_child(attribute.expr);
  return owning(Kind::ad, node.release());
}

Expr make_operation(Form form, std::vector<Operand> operands) {
  auto node = std::make_unique<Operation>();
  fill(*node, form, std::move(operands));
  return owning(Kind::operation, node.release());
}

Expr make_call(const Function* function, std::string spelling, std::vector<Operand> arguments) {
  auto node = std::make_unique<CallNode>();
  fill(*node, Form::call, std::move(arguments));
  node->function = function;
  node->spelling = std::move(spelling);
  return owning(Kind::operation, node.release());
}

}  // namespace kettle::classad
