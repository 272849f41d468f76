#include "actors/slot/java.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "config/submit/job_text.hpp"
#include "config/submit/words.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A JVM cannot start with much less.
constexpr std::int64_t least_memory_mib = 64;
/// Threads' stacks, compiled code and the collector get this much, or a quarter if that is more.
constexpr std::int64_t beside_heap_mib = 96;
constexpr std::size_t max_class_name_bytes = 512;

Result<Words> own_vm_arguments(const classad::Ad& job) {
  const std::string quoted = classad::string_of("JavaVMArguments"_attr, job).value_or("");
  if (!quoted.empty()) return submit::split_quoted(quoted);
  const std::string plain = classad::string_of("JavaVMArgs"_attr, job).value_or("");
  const auto words = submit::split(plain, " \t\n\r");
  return Words(words.begin(), words.end());
}

/// A JVM that is not told takes the whole machine for its own. `java_vm_args` come later, and so win.
Words slot_options(const classad::Ad& slot, const Words& environment) {
  Words options{fmt::format("-XX:ActiveProcessorCount={}",
                            std::max<std::int64_t>(1, classad::integer_of("Cpus"_attr, slot).value_or(1)))};
  if (const auto memory = classad::integer_of("Memory"_attr, slot)) {
    const std::int64_t all = std::max(*memory, least_memory_mib);
    options.push_back(fmt::format("-XX:MaxRAM={}m", all));
    options.push_back(fmt::format("-XX:MaxRAMPercentage={}.0",
                                  std::clamp<std::int64_t>(100 - 100 * beside_heap_mib / all, 50, 75)));
  }
  // The options in these variables come earlier, and would lose.
  for (const std::string& variable : environment) {
    if (!variable.starts_with("JAVA_TOOL_OPTIONS=") && !variable.starts_with("JDK_JAVA_OPTIONS=")) continue;
    std::erase_if(options, [&](std::string_view option) {
      return variable.find(option.substr(0, option.find('=') + 1)) != std::string::npos;
    });
  }
  return options;
}

/// The folder above the packages of a class file.
fs::path root_of(const fs::path& class_file, std::string main_class) {
  std::ranges::replace(main_class, '.', '/');
  const std::string ending = '/' + main_class + ".class";
  const std::string& path = class_file.native();
  return path.ends_with(ending) ? fs::path(path.substr(0, path.size() - ending.size() + 1))
                                : class_file.parent_path();
}

/// Of two files with one name only one reaches the sandbox, and the other's classes would be missing.
Result<> check_names_differ(const JobPlace& place) {
  if (!place.transfers_files) return {};
  const ProcessPaths home = JobFiles(place.job).in_place();
  std::map<fs::path, fs::path> sources{{place.paths.program, home.program.lexically_normal()}};
  for (const std::string& jar : jar_files(place.job)) {
    const fs::path source =
        submit::url_scheme(jar).empty() ? (home.folder / jar).lexically_normal() : fs::path(jar);
    const auto first = sources.emplace(place.input_path(jar), source).first;
    if (first->second == source) continue;
    return fail(
        ErrorCode::invalid_input,
        fmt::format("jar_files: two different files on the class path would both be {} in the sandbox. "
                    "Rename one, or list only one",
                    submit::quote(first->first.filename().native())));
  }
  return {};
}

Result<std::string> class_path(const JobPlace& place, const std::string& main_class) {
  if (auto checked = check_names_differ(place); !checked) return fail(checked.error());
  const fs::path& program = place.paths.program;
  std::vector<fs::path> entries{program.extension() == ".class" ? root_of(program, main_class) : program};
  for (const std::string& jar : jar_files(place.job)) entries.push_back(place.input_path(jar));
  entries.push_back(place.paths.folder);

  std::string joined;
  Words seen;
  for (const fs::path& entry : entries) {
    // What is in the job's folder is named from there, since the folder's own name may have a colon.
    const fs::path way = entry.lexically_normal().lexically_relative(place.paths.folder.lexically_normal());
    const std::string name = way.empty() || *way.begin() == ".." ? entry : way;
    if (name.find(':') != std::string::npos) {
      return fail(ErrorCode::invalid_input,
                  submit::quote(name) + " cannot be on Java's class path, since it has a colon");
    }
    if (std::ranges::count(seen, name) > 0) continue;
    submit::append_piece(joined, ":", seen.emplace_back(name));
  }
  return joined;
}

/// The name of a class that `text` begins with.
std::string_view leading_class(std::string_view text) {
  const auto end = std::ranges::find_if_not(text, [](char c) {
    return submit::is_name_character(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
  });
  return text.substr(0, std::min(static_cast<std::size_t>(end - text.begin()), max_class_name_bytes));
}

/// How the JVM and its launcher say that the main thread has failed.
struct Complaint {
  std::string_view start;
  /// What comes between that and the exception's class, which some versions leave out.
  std::string_view before_class;
  std::string_view usual_class;
};

constexpr auto complaints = std::to_array<Complaint>({
    {"Exception in thread \"main\" ", "", ""},
    {"Error: Could not find or load main class ", "\nCaused by: ", "java.lang.ClassNotFoundException"},
    {"Error: Unable to initialize main class ", "\nCaused by: ", "java.lang.LinkageError"},
    {"Error: LinkageError occurred while loading main class ", "\n\t", "java.lang.LinkageError"},
    {"Error: Main method ", "\nCaused by: ", "java.lang.NoSuchMethodError"},
    {"Exception: java.lang.OutOfMemoryError thrown from the UncaughtExceptionHandler in thread \"main\"",
     "\nCaused by: ", "java.lang.OutOfMemoryError"},
});

}  // namespace

Result<ProcessSpec> in_jvm(ProcessSpec spec, const JobPlace& place) {
  if (!place.tools.java)
    return fail(ErrorCode::unsupported, "The machine has no Java. Set `java` in its [execute] settings");
  if (spec.arguments.size() < 2)
    return fail(ErrorCode::invalid_input, "A Java job needs its class as the first of its arguments");
  const auto own = own_vm_arguments(place.job);
  if (!own) return fail(own.error().code, "java_vm_args: " + own.error().message);
  const auto path = class_path(place, spec.arguments[1]);
  if (!path) return fail(path.error());

  Words options = slot_options(place.slot, spec.environment);
  options.insert(options.end(), {"-classpath", *path});
  options.insert(options.end(), own->begin(), own->end());
  spec.arguments.front() = spec.program = *place.tools.java;
  spec.arguments.insert(spec.arguments.begin() + 1, options.begin(), options.end());
  return spec;
}

bool may_have_thrown(const classad::Ad& job, const ExitStatus& exit) {
  const auto* exited = std::get_if<ExitedWith>(&exit);
  return exited != nullptr && exited->code == 1 && is_java(job);
}

std::string uncaught_exception(std::string_view error_tail) {
  // The last one counts: an earlier one may be from a JVM that the job started, or from an earlier run.
  const Complaint* last = nullptr;
  for (const Complaint& complaint : complaints) {
    const std::size_t at = error_tail.rfind(complaint.start);
    if (at == std::string_view::npos) continue;
    error_tail.remove_prefix(at + complaint.start.size());
    last = &complaint;
  }
  if (last == nullptr) return {};
  const std::size_t at = error_tail.find(last->before_class);
  return std::string(at == std::string_view::npos
                         ? last->usual_class
                         : leading_class(error_tail.substr(at + last->before_class.size())));
}

}  // namespace kettle
