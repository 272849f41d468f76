#include "actors/collector/collector.hpp"

#include <algorithm>

#include "messages/classad/references.hpp"
#include "messages/machine.hpp"
#include "messages/negotiator.hpp"
#include "runtime/store/job_filter.hpp"

namespace kettle {
namespace {

/// A slot's ad cannot give it to another machine.
void bind_to(const NodeName& machine, const std::shared_ptr<const classad::Ad>& common, classad::Ad& slot) {
  slot.erase("Machine"_attr);
  slot.set_parent(common);
  std::string name = classad::string_of("Name"_attr, slot).value_or("slot1");
  name.erase(std::ranges::find(name, '@'), name.end());
  slot.set("Name"_attr, name.append("@").append(machine.value));
}

}  // namespace

void Collector::handle(Context& context, AdvertiseMachine update) {
  const NodeName& name = context.sender_node(node_);
  const LinkId link = context.origin().sender.link;
  MachineChanged changed{name, link, context.principal().fingerprint};
  if (update.common) {
    // A machine is listed under the name that its link proves, whatever it says.
    update.common->set("Machine"_attr, name.value);
    machines_[name] = {link, std::make_shared<const classad::Ad>(std::move(*update.common))};
    changed.fresh = true;
    context.send(context.origin().as<MachineProtocol>(), MachineListed{});
  }
  const auto found = machines_.find(name);
  if (found == machines_.end() || found->second.link != link) return;

  Listing& machine = found->second;
  bind_to(name, machine.common, update.unclaimed);
  const bool same_offer = update.unclaimed == machine.unclaimed;
  machine.unclaimed = std::move(update.unclaimed);
  SlotsChanged slots{name};
  for (SlotAd& slot : update.slots) {
    bind_to(name, machine.common, slot.ad);
    const auto ad = std::make_shared<const classad::Ad>(std::move(slot.ad));
    slots.slots.emplace_back(slot.terms.claim, ad);
    const bool is_new = machine.slots.insert_or_assign(slot.terms.claim, ad).second;
    if (is_new) changed.granted.push_back(std::move(slot.terms));
  }
  for (const ClaimId claim : update.freed) machine.slots.erase(claim);

  // A slot that only moves on to its next job changes no match.
  if (!same_offer || !changed.granted.empty() || !update.freed.empty() || !update.answered.empty()) {
    changed.unclaimed = machine.unclaimed;
    changed.freed = std::move(update.freed);
    changed.answered = std::move(update.answered);
    context.send(Proxy<NegotiatorProtocol>{}, std::move(changed));
  }
  if (!slots.slots.empty()) context.send(Proxy<NegotiatorProtocol>{}, std::move(slots));
}

void Collector::handle(Context& context, const QueryMachines& query) const {
  const auto constraint = classad::parse(query.constraint.empty() ? "true" : query.constraint);
  if (!constraint) {
    return context.reply(Error{ErrorCode::invalid_input, "bad constraint: " + constraint.error().message});
  }
  std::vector<classad::Name> names;
  if (query.attributes) {
    for (const std::string& spelling : *query.attributes) {
      if (const auto name = classad::Name::find(spelling)) names.push_back(*name);
    }
  }

  MachinePage page;
  PageBudget budget;
  const auto offer = [&](const classad::Ad& slot) {
    budget.charge_visit();
    if (!classad::evaluate(*constraint, slot, {.now = context.now().wall, .trace = budget.trace()}).is_true())
      return;
    budget.charge_reply(page.slots.emplace_back(query.attributes ? classad::project(slot, names) : slot));
  };
  for (auto machine = machines_.lower_bound(query.from); machine != machines_.end(); ++machine) {
    if (budget.spent()) {
      page.next = machine->first;
      break;
    }
    offer(machine->second.unclaimed);
    for (const auto& [claim, slot] : machine->second.slots) offer(*slot);
  }
  context.reply(std::move(page));
}

void Collector::handle(Context& context, LinkClosed closed) {
  std::erase_if(machines_, [&](const auto& entry) {
    if (entry.second.link != closed.link) return false;
    context.send(Proxy<NegotiatorProtocol>{}, MachineGone{entry.first});
    return true;
  });
}

}  // namespace kettle
