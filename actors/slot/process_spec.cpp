#include "actors/slot/process_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <map>

#include "config/submit/job_text.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

/// HTCondor sets these to the slot's cores, so that libraries do not start a thread for each of the
/// machine's.
constexpr std::array thread_variables{
    "CUBACORES",           "GOMAXPROCS",       "JULIA_NUM_THREADS", "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS", "OMP_NUM_THREADS",  "OMP_THREAD_LIMIT",  "OPENBLAS_NUM_THREADS",
    "PYTHON_CPU_COUNT",    "ROOT_MAX_THREADS", "TF_NUM_THREADS",    "TF_LOOP_PARALLEL_ITERATIONS"};

std::vector<std::string> environment_for(const submit::NamedValues& own, const classad::Ad& slot,
                                         const ProcessPaths& paths, const std::filesystem::path& sandbox) {
  std::map<std::string_view, std::string> variables;
  const std::string cores = std::to_string(classad::integer_of("Cpus"_attr, slot).value_or(1));
  for (const char* name : thread_variables) variables[name] = cores;
  for (const char* name : {"TMPDIR", "TEMP", "TMP"}) variables[name] = sandbox;
  variables["BATCH_SYSTEM"] = "HTCondor";
  for (const auto& [name, value] : own) variables[name] = value;

  variables["_CONDOR_SLOT"] = fmt::format("slot1_{}", classad::integer_of("DSlotId"_attr, slot).value_or(0));
  variables["_CONDOR_SCRATCH_DIR"] = sandbox;
  variables["_CONDOR_JOB_IWD"] = paths.folder;
  variables["_CONDOR_JOB_AD"] = sandbox.native() + "/.job.ad";
  variables["_CONDOR_MACHINE_AD"] = sandbox.native() + "/.machine.ad";

  std::vector<std::string> environment;
  environment.reserve(variables.size());
  for (const auto& [name, value] : variables) environment.push_back(std::string(name) + "=" + value);
  return environment;
}

int signal_named(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, int>, 13> signals{{{"SIGHUP", SIGHUP},
                                                                             {"SIGINT", SIGINT},
                                                                             {"SIGQUIT", SIGQUIT},
                                                                             {"SIGABRT", SIGABRT},
                                                                             {"SIGKILL", SIGKILL},
                                                                             {"SIGUSR1", SIGUSR1},
                                                                             {"SIGUSR2", SIGUSR2},
                                                                             {"SIGPIPE", SIGPIPE},
                                                                             {"SIGALRM", SIGALRM},
                                                                             {"SIGCONT", SIGCONT},
                                                                             {"SIGSTOP", SIGSTOP},
                                                                             {"SIGTSTP", SIGTSTP},
                                                                             {"SIGXCPU", SIGXCPU}}};
  for (const auto& [known, number] : signals) {
    if (equal_ignoring_case(known, name)) return number;
  }
  return SIGTERM;
}

}  // namespace

Result<ProcessSpec> process_spec(const classad::Ad& job, const classad::Ad& slot, const ProcessPaths& paths,
                                 const std::filesystem::path& sandbox, const Account& account) {
  auto arguments = submit::arguments_of(job);
  if (!arguments) return fail(arguments.error());
  const auto environment = submit::environment_of(job);
  if (!environment) return fail(environment.error());
  arguments->insert(arguments->begin(), paths.program);
  return ProcessSpec{paths.program,
                     std::move(*arguments),
                     environment_for(*environment, slot, paths, sandbox),
                     paths.folder,
                     paths.input,
                     paths.output,
                     paths.error,
                     account};
}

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

StopProcess soft_kill(const classad::Ad& job, Duration longest_grace) {
  const classad::Value named = classad::evaluate("KillSig"_attr, job);
  const std::int64_t signal = named.as_integer().value_or(signal_named(named.as_string().value_or("")));
  const double longest = std::chrono::duration<double>(longest_grace).count();
  const double asked = classad::real_of("JobMaxVacateTime"_attr, job).value_or(longest);
  const std::chrono::duration<double> grace(asked >= 0 && asked < longest ? asked : longest);
  return {signal > 0 && signal < NSIG ? static_cast<std::int32_t>(signal) : SIGTERM,
          std::chrono::duration_cast<Duration>(grace)};
}

}  // namespace kettle
