#pragma once

// What the system knows of this process's memory. Each figure is -1 where it cannot be had.

#include <torchdx/detail/os/cgroups.hpp>
#include <torchdx/detail/os/dynamic_library.hpp>

#ifdef __linux__
#include <malloc.h>
#include <unistd.h>
#endif

TORCHDX_BEGIN_NAMESPACE
namespace detail {

/// Resident bytes that no file backs, so that a mapped data set does not count.
inline std::int64_t private_resident_bytes() {
#ifdef __linux__
  const std::string pages = read_kernel_file("/proc/self/statm");
  const std::vector<std::string_view> fields = split(pages, ' ');
  if (fields.size() >= 3) return (figure_after(fields[1]) - figure_after(fields[2])) * sysconf(_SC_PAGESIZE);
#endif
  return -1;
}

/// ThreadSanitizer's own records make a healthy process grow.
inline bool has_thread_sanitizer() {
  static const bool found = DynamicLibrary::program().find<void()>("__tsan_init") != nullptr;
  return found;
}

/// What the process can still take: the machine's available memory, or less under a container's limit.
/// `root` stands in for `/`.
inline std::int64_t available_host_bytes(const std::string& root = "") {
  std::int64_t available = figure_after(read_kernel_file(root + "/proc/meminfo"), "MemAvailable:") * 1024;
  if (available < 0) return -1;
  for_each_cgroup(root, "memory", [&available](const std::string& folder, bool is_version_2) {
    const std::int64_t limit =
        figure_after(read_kernel_file(folder + (is_version_2 ? "/memory.max" : "/memory.limit_in_bytes")));
    if (limit < 0) return;
    const std::int64_t used = figure_after("\n" + read_kernel_file(folder + "/memory.stat"),
                                           is_version_2 ? "\nanon " : "\ntotal_rss ");
    available = (std::min)(available, (std::max)(limit - used, std::int64_t{0}));
  });
  return available;
}

/// Bytes that were freed and that malloc still keeps. Walks the heap, so it is slow.
inline std::int64_t idle_heap_bytes() {
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 233
  return static_cast<std::int64_t>(mallinfo2().fordblks);
#else
  return -1;
#endif
}

inline std::int64_t this_process_id() {
#ifdef __linux__
  return getpid();
#else
  return -1;
#endif
}

}  // namespace detail
TORCHDX_END_NAMESPACE
