#include "actors/slot/process_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <map>

#include "actors/slot/container.hpp"
#include "actors/slot/java.hpp"
#include "actors/slot/limits.hpp"
#include "config/submit/job_text.hpp"
#include "messages/chirp.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

/// HTCondor sets these to the slot's cores, so that libraries do not start a thread for each of the
/// machine's.
constexpr std::array thread_variables{
    "CUBACORES",           "GOMAXPROCS",       "JULIA_NUM_THREADS", "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS",  "OMP_THREAD_LIMIT",  "OPENBLAS_NUM_THREADS",
    "PYTHON_CPU_COUNT",    "ROOT_MAX_THREADS", "TF_NUM_THREADS",    "TF_LOOP_PARALLEL_ITERATIONS"};

std::vector<std::string> environment_for(const submit::NamedValues& own, const JobPlace& place,
                                         const JobView& view) {
  std::map<std::string_view, std::string> variables;
  const std::string cores = std::to_string(classad::integer_of("Cpus"_attr, place.slot).value_or(1));
  for (const char* name : thread_variables) variables[name] = cores;
  for (const char* name : {"TMPDIR", "TEMP", "TMP"}) variables[name] = view.sandbox;
  variables["BATCH_SYSTEM"] = "HTCondor";
  for (const auto& [name, value] : own) variables[name] = value;

  if (classad::integer_of("TotalGPUs"_attr, place.slot) > 0 ||
      place.slot.find("AssignedGPUs"_attr) != nullptr) {
    const std::string gpus = classad::string_of("AssignedGPUs"_attr, place.slot).value_or("");
    variables["CUDA_VISIBLE_DEVICES"] = variables["_CONDOR_AssignedGPUs"] = gpus;
  }
  variables["_CONDOR_SLOT"] =
      fmt::format("slot1_{}", classad::integer_of("DSlotId"_attr, place.slot).value_or(0));
  variables["_CONDOR_SCRATCH_DIR"] = view.sandbox;
  variables["_CONDOR_JOB_IWD"] = view.folder;
  variables["_CONDOR_JOB_AD"] = view.sandbox.native() + "/.job.ad";
  variables["_CONDOR_MACHINE_AD"] = view.sandbox.native() + "/.machine.ad";
  variables[job_socket_variable] = place.tools.job_socket;
  variables[job_key_variable] = place.key;
  variables["KETTLE_CHIRP"] = place.tools.chirp;
  variables.erase(sandbox_variable);
  if (view.sandbox.native() != place.sandbox.native()) variables[sandbox_variable] = place.sandbox;

  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(std::string(name) + "=" + value);
  return environment;
}

std::optional<int> signal_in(classad::Name attribute, const classad::Ad& job) {
  const classad::Value value = classad::evaluate(attribute, job);
  if (const auto number = value.as_integer(); number && *number > 0 && *number < NSIG)
    return static_cast<int>(*number);
  const std::string_view name = value.as_string().value_or("");
  // The C library knows this one as SIGPOLL.
  if (equal_ignoring_case(name, "SIGIO")) return SIGIO;
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = ::sigabbrev_np(signal);
    if (known != nullptr && equal_ignoring_case(std::string("SIG") + known, name)) return signal;
  }
  return std::nullopt;
}

}  // namespace

Result<ProcessSpec> process_spec(const JobPlace& place) {
  auto arguments = submit::arguments_of(place.job);
  if (!arguments) return fail(arguments.error());
  const auto environment = submit::environment_of(place.job);
  if (!environment) return fail(environment.error());
  const ProcessPaths& paths = place.paths;
  const bool is_contained = runs_in_container(place.job);
  const auto view = is_contained ? view_in_container(place) : JobView{place.sandbox, paths.folder};
  if (!view) return fail(view.error());

  arguments->insert(arguments->begin(), paths.program);
  ProcessSpec spec{paths.program, std::move(*arguments), environment_for(*environment, place, *view),
                   paths.folder,  paths.input,           paths.output,
                   paths.error,   place.account};
  spec.sandbox = place.sandbox;
  spec.limits = limits_for(place);
  if (is_contained) return in_container(std::move(spec), place, *view);
  if (is_java(place.job)) return in_jvm(std::move(spec), place);
  return spec;
}

bool is_thread_variable(std::string_view name) { return std::ranges::count(thread_variables, name) > 0; }

Hold hold_for(const LaunchFailed& failure, const ProcessPaths& paths, const NodeName& machine) {
  const auto hold = [&](HoldCode code, std::string_view verb, const std::filesystem::path& path) {
    const std::string what = fmt::format("Cannot {} {} on {}", verb, path.native(), machine.value);
    return Hold{code, failure.system_code, system_error(what, failure.system_code).message};
  };
  switch (failure.step) {
    case LaunchStep::folder: return hold(HoldCode::bad_initial_folder, "enter the folder", paths.folder);
    case LaunchStep::input: return hold(HoldCode::cannot_open_input, "open the input", paths.input);
    case LaunchStep::output: return hold(HoldCode::cannot_open_output, "open the output", paths.output);
    case LaunchStep::error: return hold(HoldCode::cannot_open_output, "open the error file", paths.error);
    case LaunchStep::account:
      return hold(HoldCode::cannot_execute, "take the job's account to run", paths.program);
    default: break;
  }
  Hold made = hold(HoldCode::cannot_execute, "execute", paths.program);
  if (failure.system_code == ENOEXEC) made.reason += " (a script must begin with a #! line)";
  if (failure.system_code == ENOENT) made.reason += " (the program, or the interpreter that it names)";
  return made;
}

StopProcess soft_kill(const classad::Ad& job, StopCause cause, Duration longest_grace) {
  if (cause == StopCause::kill) return {SIGKILL, Duration::zero()};
  std::optional<int> signal;
  if (cause == StopCause::remove) signal = signal_in("RemoveKillSig"_attr, job);
  if (cause == StopCause::hold) signal = signal_in("HoldKillSig"_attr, job);
  if (!signal) signal = signal_in("KillSig"_attr, job);

  const double longest = std::chrono::duration<double>(longest_grace).count();
  const double asked = classad::real_of("JobMaxVacateTime"_attr, job)
                           .value_or(classad::real_of("KillSigTimeout"_attr, job).value_or(longest));
  const std::chrono::duration<double> grace(asked >= 0 && asked < longest ? asked : longest);
  return {signal.value_or(SIGTERM), std::chrono::duration_cast<Duration>(grace)};
}

}  // namespace kettle
