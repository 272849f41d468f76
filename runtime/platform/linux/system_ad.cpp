#include <sys/utsname.h>

#include <algorithm>
#include <array>

#include "messages/text.hpp"
#include "runtime/platform/host.hpp"
#include "runtime/platform/linux/system_files.hpp"

namespace kettle::platform {
namespace {

struct Distribution {
  std::string_view id_prefix;
  std::string_view condor_name;
};

constexpr auto distributions = std::to_array<Distribution>({{"almalinux", "AlmaLinux"},
                                                            {"amzn", "AmazonLinux"},
                                                            {"centos", "CentOS"},
                                                            {"debian", "Debian"},
                                                            {"fedora", "Fedora"},
                                                            {"opensuse", "openSUSE"},
                                                            {"rhel", "RedHat"},
                                                            {"rocky", "Rocky"},
                                                            {"scientific", "SL"},
                                                            {"sles", "SUSE"},
                                                            {"ubuntu", "Ubuntu"}});

/// What each level of the x86-64 ABI adds to the one before, as `/proc/cpuinfo` names it.
constexpr auto x86_levels = std::to_array<std::string_view>(
    {"lm", "cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3", "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
     "avx512bw avx512cd avx512dq avx512f avx512vl"});

constexpr std::string_view advertised_flags = "avx avx2 avx512_vnni avx512dq avx512f sse4_1 sse4_2 ssse3";

std::string_view unquote(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::string_view condor_name(std::string_view id) {
  for (const Distribution& distribution : distributions) {
    if (id.starts_with(distribution.id_prefix)) return distribution.condor_name;
  }
  return "LINUX";
}

}  // namespace

classad::Ad describe_distribution(std::string_view os_release) {
  const auto value = [&](std::string_view key) { return unquote(value_after(os_release, key)); };
  const std::string_view name = condor_name(value("ID="));
  const auto version = fields_of(value("VERSION_ID="), '.');
  const auto part = [&](std::size_t index) {
    return index < version.size() ? leading_number(version[index]).value_or(0) : 0;
  };
  classad::Ad ad;
  ad.set("OpSysName"_attr, name);
  ad.set("OpSysShortName"_attr, name);
  ad.set("OpSysLongName"_attr, value("PRETTY_NAME="));
  ad.set("OpSysMajorVer"_attr, part(0));
  ad.set("OpSysVer"_attr, part(0) * 100 + part(1));
  ad.set("OpSysAndVer"_attr, std::string(name) + std::to_string(part(0)));
  return ad;
}

classad::Ad describe_processor(std::string_view cpuinfo) {
  const auto value = [&](std::string_view key) {
    const std::string_view rest = value_after(cpuinfo, key);
    return trim(rest.substr(rest.find(':') + 1));
  };
  const auto flags = fields_of(value("flags\t"), ' ');
  const auto has = [&](std::string_view flag) { return std::ranges::count(flags, flag) > 0; };
  classad::Ad ad;
  for (const std::string_view flag : fields_of(advertised_flags, ' ')) {
    if (has(flag)) ad.set(classad::Name("has_" + std::string(flag)), true);
  }
  std::size_t level = 0;
  while (level < x86_levels.size() && std::ranges::all_of(fields_of(x86_levels[level], ' '), has)) ++level;
  if (level > 0) ad.set("Microarch"_attr, "x86_64-v" + std::to_string(level));
  if (const auto number = leading_number(value("cpu family\t"))) ad.set("CpuFamily"_attr, *number);
  if (const auto number = leading_number(value("model\t"))) ad.set("CpuModelNumber"_attr, *number);
  if (const auto number = leading_number(value("cache size\t"))) ad.set("CpuCacheSize"_attr, *number);
  return ad;
}

classad::Ad describe_system() {
  classad::Ad ad = describe_distribution(read_system_file("/etc/os-release"));
  ad.update(describe_processor(read_system_file("/proc/cpuinfo")));
  const HostFacts host = host_facts();
  ad.set("Arch"_attr, host.arch);
  ad.set("OpSys"_attr, host.opsys);
  ad.set("OpSysLegacy"_attr, host.opsys);
  utsname system{};
  ::uname(&system);
  ad.set("UtsnameSysname"_attr, std::string(system.sysname));
  ad.set("UtsnameNodename"_attr, std::string(system.nodename));
  ad.set("UtsnameRelease"_attr, std::string(system.release));
  ad.set("UtsnameVersion"_attr, std::string(system.version));
  ad.set("UtsnameMachine"_attr, std::string(system.machine));
  return ad;
}

}  // namespace kettle::platform
