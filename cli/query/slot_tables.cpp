#include "cli/query/slot_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "cli/query/cells.hpp"
#include "cli/query/selection.hpp"
#include "cli/query/set_aside.hpp"
#include "cli/query/table.hpp"
#include "messages/text.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using Slots = std::vector<const Ad*>;
using Groups = std::map<std::string, Slots>;

constexpr Align right = Align::right;

double sum_of(classad::Name name, const Slots& slots) {
  double sum = 0;
  for (const Ad* slot : slots) sum += amount_of(name, *slot);
  return sum;
}

bool is_dynamic(const Ad& slot) { return count_of("DynamicSlot"_attr, slot) != 0; }
bool is_partitionable(const Ad& slot) { return count_of("PartitionableSlot"_attr, slot) != 0; }
std::string platform_of(const Ad& slot) {
  return text_of("Arch"_attr, slot) + '/' + text_of("OpSys"_attr, slot);
}
std::string load_of(const Ad& slot) { return fmt::format("{:.3f}", amount_of("LoadAvg"_attr, slot)); }
std::string gibibytes(double mebibytes) { return fmt::format("{:.2f}", mebibytes / 1024); }

Row slot_row(const Ad& slot) {
  const std::int64_t since = count_of("EnteredCurrentActivity"_attr, slot);
  return {text_of("Name"_attr, slot),     text_of("OpSys"_attr, slot),
          text_of("Arch"_attr, slot),     text_of("State"_attr, slot),
          text_of("Activity"_attr, slot), load_of(slot),
          text_of("Memory"_attr, slot),   since > 0 ? duration_cell(present().now - since) : "-"};
}

Row claimed_row(const Ad& slot) {
  return {text_of("Name"_attr, slot),
          text_of("OpSys"_attr, slot),
          text_of("Arch"_attr, slot),
          load_of(slot),
          text_of("RemoteUser"_attr, slot, text_of("RemoteOwner"_attr, slot)),
          text_of("ClientMachine"_attr, slot)};
}

/// A dynamic slot shows the GPUs that it holds, and a partitionable one those that are left.
Row gpu_row(const Ad& slot) {
  static const classad::Expr model =
      classad::parse("AvailableGPUs[0].DeviceName ?: AllGPUs[0].DeviceName").value();
  return {text_of("Name"_attr, slot),
          text_of("State"_attr, slot),
          text_of("Activity"_attr, slot),
          text_of("RemoteUser"_attr, slot, "_"),
          text_of("GPUs"_attr, slot),
          std::string(classad::evaluate(model, slot).as_string().value_or(unknown_cell))};
}

/// An open partitionable slot with nothing left says nothing about what its machine is doing.
bool is_spent(const Ad& slot) {
  const std::string state = text_of("State"_attr, slot);
  return is_partitionable(slot) && count_of("Cpus"_attr, slot) == 0 && state != "Drained" && state != "Owner";
}

/// "Cb" for Claimed and Busy, with a star for what the slots differ in.
std::string state_code(const Slots& slots) {
  std::string code;
  for (const Ad* slot : slots) {
    if (is_spent(*slot) && slots.size() > 1) continue;
    const std::string activity = text_of("Activity"_attr, *slot);
    const std::string own{text_of("State"_attr, *slot)[0],
                          activity == "Benchmarking" ? 'e' : static_cast<char>(std::tolower(activity[0]))};
    if (code.empty()) code = own;
    for (std::size_t index = 0; index < own.size(); ++index) {
      if (code[index] != own[index]) code[index] = '*';
    }
  }
  return code;
}

Row machine_row(const std::string& machine, const Slots& slots) {
  Slots unclaimed;
  std::size_t carved = 0;
  double largest = 0;
  for (const Ad* slot : slots) {
    if (text_of("State"_attr, *slot) != "Claimed" && !is_dynamic(*slot)) unclaimed.push_back(slot);
    if (is_partitionable(*slot)) continue;
    ++carved;
    largest = std::max(largest, amount_of("Memory"_attr, *slot));
  }
  const Ad& any = *slots.front();
  const double cpus = std::max(amount_of("TotalCpus"_attr, any), sum_of("Cpus"_attr, slots));
  const double starts = sum_of("RecentJobStarts"_attr, slots);
  constexpr double recent_minutes = 20;
  return {machine,
          platform_of(any),
          std::to_string(carved),
          fmt::format("{:.0f}", cpus),
          text_of("TotalGpus"_attr, any, "_"),
          gibibytes(std::max(amount_of("TotalMemory"_attr, any), sum_of("Memory"_attr, slots))),
          fmt::format("{:.0f}", sum_of("Cpus"_attr, unclaimed)),
          gibibytes(sum_of("Memory"_attr, unclaimed)),
          fmt::format("{:.2f}", sum_of("LoadAvg"_attr, slots) / std::max(cpus, 1.0)),
          state_code(slots),
          starts > 0 ? fmt::format("{:.2f}", starts / recent_minutes) : "_",
          carved > 0 ? gibibytes(largest) : "*"};
}

Row state_totals(const std::string& title, const Slots& slots) {
  constexpr std::array states{"Owner",      "Claimed", "Unclaimed", "Matched",
                              "Preempting", "Drained", "Backfill",  "BkIdle"};
  std::map<std::string, std::size_t> counts;
  for (const Ad* slot : slots) {
    const bool idle_backfill = count_of("BackfillSlot"_attr, *slot) != 0 && is_partitionable(*slot);
    ++counts[idle_backfill ? "BkIdle" : text_of("State"_attr, *slot)];
  }
  Row row{title, std::to_string(slots.size())};
  for (const char* state : states) row.push_back(std::to_string(counts[state]));
  return row;
}

Row claimed_totals(const std::string& title, const Slots& slots) {
  return {title, std::to_string(slots.size()), fmt::format("{:.0f}", sum_of("Mips"_attr, slots)),
          fmt::format("{:.0f}", sum_of("KFlops"_attr, slots)),
          fmt::format("{:.3f}", sum_of("LoadAvg"_attr, slots) / static_cast<double>(slots.size()))};
}

std::vector<Column> columns_of(SlotView view) {
  if (view == SlotView::claimed) {
    return {{"Name", 17},         {"OpSys", 11},      {"Arch", 6},
            {"LoadAv", 6, right}, {"RemoteUser", 20}, {"ClientMachine"}};
  }
  if (view == SlotView::gpus)
    return {{"Name", 18}, {"State", 9}, {"Activity", 8}, {"User", 12}, {"GPUs", 4, right}, {"GPU-Name"}};
  if (view == SlotView::compact) {
    return {{"Machine", 12},        {"Platform", 12},
            {"Slots", 5, right},    {"Cpus", 4, right},
            {"Gpus", 4, right},     {"TotalGb", 8, right},
            {"FreCpu", 6, right},   {"FreeGb", 7, right},
            {"CpuLoad", 8, right},  {"ST"},
            {"Jobs/Min", 8, right}, {"MaxSlotGb", 9, right}};
  }
  return {{"Name", 18},    {"OpSys", 10},        {"Arch", 6},        {"State", 9},
          {"Activity", 8}, {"LoadAv", 6, right}, {"Mem ", 4, right}, {"ActvtyTime", 11, right}};
}

std::vector<Column> summary_columns_of(SlotView view) {
  if (view == SlotView::claimed) {
    return {{"", 14, right},
            {"Machines", 8, right},
            {"MIPS", 12, right},
            {"KFLOPS", 12, right},
            {"AvgLoadAvg", 12, right}};
  }
  std::vector<Column> columns{{"", 14, right}};
  for (const char* heading :
       {"Total", "Owner", "Claimed", "Unclaimed", "Matched", "Preempting", " Drain", "Backfill", "BkIdle"}) {
    columns.push_back({heading, 0, right});
  }
  return columns;
}

class SlotTable final : public Printer {
 public:
  SlotTable(SlotView view, bool summary_only) : view_(view), summary_only_(summary_only) {}

  [[nodiscard]] Projection attributes() const override {
    Projection attributes{std::in_place};
    want({"Name", "OpSys", "Arch", "State", "Activity", "LoadAvg", "Memory", "EnteredCurrentActivity",
          "PartitionableSlot", "BackfillSlot", "Machine", "SetAside"},
         attributes);
    if (view_ == SlotView::claimed)
      want({"RemoteUser", "RemoteOwner", "ClientMachine", "Mips", "KFlops"}, attributes);
    if (view_ == SlotView::gpus) want({"RemoteUser", "GPUs", "AvailableGPUs", "AllGPUs"}, attributes);
    if (view_ == SlotView::compact) {
      want({"DynamicSlot", "Cpus", "TotalCpus", "TotalGpus", "TotalMemory", "RecentJobStarts"}, attributes);
    }
    return attributes;
  }

  void add(const Ad& slot, std::string& /*out*/) override { slots_.push_back(slot); }

  void finish(std::string& out) override {
    if (slots_.empty()) return;
    if (!summary_only_) write_rows(out);
    write_summary(out);
    write_set_aside(out);
  }

 private:
  void write_rows(std::string& out) const {
    Table table(columns_of(view_));
    table.add({}, out);
    if (view_ == SlotView::compact) {
      Groups machines;
      std::vector<std::string> order;
      for (const Ad& slot : slots_) {
        const std::string machine = text_of("Machine"_attr, slot);
        if (!machines.contains(machine)) order.push_back(machine);
        machines[machine].push_back(&slot);
      }
      for (const std::string& machine : order) table.add(machine_row(machine, machines[machine]), out);
    } else {
      const auto row_of = view_ == SlotView::claimed ? claimed_row
                          : view_ == SlotView::gpus  ? gpu_row
                                                     : slot_row;
      for (const Ad& slot : slots_) table.add(row_of(slot), out);
    }
    table.finish(out);
  }

  void write_summary(std::string& out) const {
    Groups platforms;
    Slots all;
    for (const Ad& slot : slots_) {
      if (view_ == SlotView::compact && is_spent(slot)) continue;
      platforms[platform_of(slot)].push_back(&slot);
      all.push_back(&slot);
    }
    const auto totals = view_ == SlotView::claimed ? claimed_totals : state_totals;
    out += '\n';
    Table table(summary_columns_of(view_));
    table.add({}, out);
    for (const auto& [platform, slots] : platforms) table.add(totals(platform, slots), out);
    table.add({}, out);
    table.add(totals("Total", all), out);
    table.finish(out);
  }

  void write_set_aside(std::string& out) const {
    std::string lines;
    for (const Ad& slot : slots_) {
      for (const BindingLimit& limit : set_aside_limits(slot)) lines += printable(limit.text) + ".\n";
    }
    if (!lines.empty()) out += '\n' + lines;
  }

  SlotView view_;
  bool summary_only_;
  std::vector<Ad> slots_;
};

}  // namespace

std::string naming_constraint(const std::vector<std::string>& names) {
  std::string constraint;
  for (const std::string& name : names) {
    constraint += fmt::format("{0}Name == {1} || Machine == {1} || split(Machine ?: \"?\", \".\")[0] == {1}",
                              constraint.empty() ? "" : " || ", string_literal(name));
  }
  return constraint;
}

std::unique_ptr<Printer> slot_table(SlotView view, bool summary_only) {
  return std::make_unique<SlotTable>(view, summary_only);
}

}  // namespace kettle::cli
