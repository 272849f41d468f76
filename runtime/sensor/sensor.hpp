#pragma once

#include <filesystem>

#include "runtime/actor/context.hpp"
#include "runtime/platform/activity.hpp"
#include "runtime/sensor/protocol.hpp"

namespace kettle {

/// Tells the load that is not Kettle's from the rest. It goes by the cores that others keep busy, since a job
/// with more threads than cores raises the load average by more than it uses.
class LoadMeter {
 public:
  double foreign_part(double load, const platform::CpuTime& used, Instant now);

 private:
  std::optional<Instant> last_at_;
  platform::CpuTime last_;
  /// Averaged over a minute, as the load is.
  double own_cores_ = 0;
  double foreign_cores_ = 0;
};

/// Reads what the system sends no event for, when it is asked to.
class Sensor {
 public:
  using Protocol = SensorProtocol;

  /// Touching `activity_file` counts as using the console.
  explicit Sensor(std::filesystem::path activity_file) : activity_file_(std::move(activity_file)) {}

  void handle(Context& context, ReadSensors request) { context.reply(read(context.now(), request)); }
  Readings read(const Now& now, ReadSensors request);

 private:
  std::filesystem::path activity_file_;
  LoadMeter meter_;
};

}  // namespace kettle
