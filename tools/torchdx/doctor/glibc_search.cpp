#include <torchdx/detail/os/helper_program.hpp>
#include <torchdx/doctor/library_search.hpp>
#include <torchdx/os/this_system.hpp>

namespace torchdx::cli {
namespace {

namespace fs = std::filesystem;

std::multimap<std::string, fs::path> system_cache() {
  std::multimap<std::string, fs::path> cache;
  const std::string listing = detail::helper_output({"/sbin/ldconfig", "-p"}).value_or("");
  for (const std::string_view line : detail::split(listing, '\n')) {
    const std::size_t arrow = line.find(" => ");
    if (arrow != detail::npos)
      cache.emplace(detail::trim(line.substr(0, line.find(" ("))), line.substr(arrow + 4));
  }
  return cache;
}

/// The subfolders of glibc-hwcaps that suit this CPU, best first. The loader that is asked is the one that
/// started torchdx, never one that an examined file names. Before glibc 2.33 it lists none.
std::vector<std::string> cpu_levels() {
  const std::unique_ptr<Binary> self = ElfFile::try_open("/proc/self/exe");
  if (!self) return {};
  const std::string help = detail::helper_output({std::string(self->interpreter), "--help"}).value_or("");
  std::vector<std::string> levels;
  bool in_list = false;
  for (const std::string_view line : detail::split(help, '\n')) {
    if (in_list && detail::ends_with(line, "searched)"))
      levels.emplace_back(detail::trim(line.substr(0, line.find('('))));
    if (!detail::starts_with(line, " "))
      in_list = detail::starts_with(line, "Subdirectories of glibc-hwcaps");
  }
  return levels;
}

/// `x86-64-v3` for a file in that subfolder of glibc-hwcaps; empty for any other.
std::string cpu_level_of(const fs::path& file) {
  const fs::path folder = file.parent_path();
  return folder.parent_path().filename() == "glibc-hwcaps" ? folder.filename().string() : "";
}

/// A program's $ORIGIN is where it really is, and a library's is where it was found.
fs::path expanded(std::string_view text, const LoadedFile& file) {
  const fs::path origin =
      (file.requester == nullptr ? file.real_path : fs::absolute(file.path)).parent_path();
  const std::string result = detail::replaced(std::string(text), "${ORIGIN}", "$ORIGIN");
  return path_from(detail::replaced(result, "$ORIGIN", origin.string()));
}

/// An empty item of a list is the working folder.
std::vector<fs::path> folders_in(std::string_view list, const LoadedFile& file) {
  std::vector<fs::path> folders;
  for (const std::string_view item : detail::split(list, ':')) {
    folders.push_back(item.empty() ? "." : expanded(item, file));
  }
  if (detail::ends_with(list, ":")) folders.emplace_back(".");
  return folders;
}

class GlibcSearch : public LibrarySearch {
 public:
  /// Unlike an rpath, LD_LIBRARY_PATH is also split at semicolons.
  GlibcSearch(const LoadedFile& root, const SearchPaths& paths)
      : library_path_(folders_in(detail::replaced(paths.library_path, ";", ":"), root)),
        triplet_(root.binary.machine + "-linux-gnu") {}

  /// In the order of ld.so(8). An rpath is inherited by the libraries that a file needs, and a runpath is
  /// not.
  std::vector<Candidate> candidates(const std::string& name, const LoadedFile& requester) const override {
    if (detail::contains(name, "/")) return {{expanded(name, requester), "by its full name"}};
    std::vector<Candidate> result;
    const auto add = [&](const std::vector<fs::path>& folders, const std::string& route) {
      for (const fs::path& folder : folders) {
        for (const std::string& level : levels_)
          result.push_back({folder / "glibc-hwcaps" / level / path_from(name), route});
        result.push_back({folder / path_from(name), route});
      }
    };
    for (const LoadedFile* file = &requester; file != nullptr && requester.binary.runpath.empty();
         file = file->requester) {
      add(folders_in(file->binary.rpath, *file), "through the rpath of " + file->name());
    }
    add(library_path_, "through LD_LIBRARY_PATH");
    add(folders_in(requester.binary.runpath, requester), "through the runpath of " + requester.name());
    const std::string system = "through the system's search path";
    const auto add_cached = [&](const std::string& level) {
      for (auto [cached, last] = cache_.equal_range(name); cached != last; ++cached) {
        if (cpu_level_of(cached->second) == level) result.push_back({cached->second, system});
      }
    };
    for (const std::string& level : levels_) add_cached(level);
    add_cached("");
    add({"/lib/" + triplet_, "/usr/lib/" + triplet_, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}, system);
    return result;
  }

 private:
  std::vector<fs::path> library_path_;
  std::string triplet_;
  std::multimap<std::string, fs::path> cache_ = system_cache();
  std::vector<std::string> levels_ = cpu_levels();
};

}  // namespace

std::unique_ptr<LibrarySearch> glibc_search(const LoadedFile& root, const SearchPaths& paths) {
  return std::make_unique<GlibcSearch>(root, paths);
}

std::vector<fs::path> own_folders(const LoadedFile& file) {
  return folders_in(file.binary.runpath.empty() ? file.binary.rpath : file.binary.runpath, file);
}

}  // namespace torchdx::cli
