#include "runtime/platform/host.hpp"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "messages/text.hpp"
#include "runtime/platform/linux/system_files.hpp"

namespace kettle::platform {
namespace {

std::string condor_arch(std::string_view machine) {
  if (machine == "x86_64") return "X86_64";
  if (machine.starts_with('i') && machine.ends_with("86")) return "INTEL";
  return std::string(machine);
}

std::string file_system_domain(const std::string& host_name) {
  // Without a boot id, as in a bare chroot, the name must still tell one machine from another.
  std::string domain(trim(read_system_file("/proc/sys/kernel/random/boot_id")));
  if (domain.empty()) domain = host_name;
  struct stat mounts {};
  if (::stat("/proc/self/ns/mnt", &mounts) == 0) domain += "-" + std::to_string(mounts.st_ino);
  return domain;
}

}  // namespace

HostFacts host_facts() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, condor_arch(system.machine), "LINUX", file_system_domain(system.nodename)};
}

}  // namespace kettle::platform
