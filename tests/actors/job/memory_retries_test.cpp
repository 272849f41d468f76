#include "actors/job/memory_retries.hpp"

#include <gtest/gtest.h>

#include "messages/classad/evaluate.hpp"

namespace kettle {
namespace {

TEST(MemoryRetries, AnExpressionOfASmallRequestStartsFromWhatTheSlotHad) {
  classad::Ad job;
  job.set("RequestMemory"_attr, 64);
  job.set("RetryRequestMemory"_attr, classad::parse("{RequestMemory * 2}").value());
  classad::Ad slot;
  slot.set("Memory"_attr, 128);
  EXPECT_EQ(classad::integer_of("RequestMemory"_attr, ask_for_more_memory(job, slot).value()), 256);
}

}  // namespace
}  // namespace kettle
