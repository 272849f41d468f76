#include "config/submit/chirp_rights.hpp"

#include <gtest/gtest.h>

#include "config/submit/words.hpp"

namespace kettle::submit {
namespace {

using classad::Ad;
using classad::Name;

Ad job_with(std::initializer_list<std::pair<std::string_view, std::string_view>> attributes) {
  Ad job;
  for (const auto& [name, text] : attributes) job.set(Name(name), classad::parse(text).value());
  return job;
}

TEST(ChirpRights, AJobMaySetItsOwnAttributesAndHarmlessOnes) {
  for (const auto name :
       split("Progress NumEvents LastStep RequestMemory RequestLicenses JobPrio JobBatchName "
             "JobDescription",
             " ")) {
    EXPECT_TRUE(check_job_may_set(Name(name), job_with({{"PeriodicHold", "Progress > 1"}}))) << name;
  }
}

TEST(ChirpRights, AJobMayNotSetItsFilesProgramAccountPolicyOrRecord) {
  for (const auto name : split("Owner Cmd Args Iwd out UserLog TransferInput TransferOutputRemaps Env "
                               "AccountingGroup ContainerImage PeriodicRemove AllowedJobDuration NumHolds "
                               "ExitCode CheckpointNumber JobMaterializeLimit CurrentTime",
                               " ")) {
    EXPECT_FALSE(check_job_may_set(Name(name), {})) << name;
  }
}

TEST(ChirpRights, AJobMayNotSetWhatItsFilesAreWorkedOutFrom) {
  const Name part("Part");
  for (const char* path : {R"(strcat("data.", Part))", "Indirect", R"x("data.$$(Part)")x",
                           R"x("$$(Arch).$$([Indirect + 1])")x"}) {
    const Ad job = job_with({{"TransferInput", path}, {"Indirect", "MY.Part"}});
    EXPECT_FALSE(check_job_may_set(part, job)) << path;
    EXPECT_TRUE(check_job_may_set(Name("Progress"), job)) << path;
  }
}

}  // namespace
}  // namespace kettle::submit
