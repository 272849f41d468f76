#include "messages/set_aside.hpp"

#include "messages/classad/evaluate.hpp"

namespace kettle {

void describe_set_aside(classad::Ad& slot, std::span<const SetAside> all) {
  if (all.empty()) return slot.erase("SetAside"_attr);
  std::vector<classad::Expr> items;
  items.reserve(all.size());
  for (const SetAside& one : all) {
    classad::Ad item;
    if (!one.user.empty()) item.set("User"_attr, one.user);
    item.set("Failures"_attr, one.failures);
    item.set("LastError"_attr, one.last_error);
    if (one.until) item.set("Until"_attr, *one.until);
    items.emplace_back(classad::Value::ad(item));
  }
  slot.set("SetAside"_attr, classad::Value::list(std::move(items)));
}

std::vector<SetAside> set_aside_of(const classad::Ad& slot) {
  std::vector<SetAside> all;
  const classad::Value list = classad::evaluate("SetAside"_attr, slot);
  for (const classad::Expr& expr : list.as_list().value_or(std::span<const classad::Expr>())) {
    const classad::Value value = classad::evaluate(expr, slot);
    const classad::Ad* item = value.as_ad();
    if (item == nullptr) continue;
    all.push_back({classad::string_of("User"_attr, *item).value_or(""),
                   classad::integer_of("Failures"_attr, *item).value_or(0),
                   classad::string_of("LastError"_attr, *item).value_or(""),
                   classad::integer_of("Until"_attr, *item)});
  }
  return all;
}

}  // namespace kettle
