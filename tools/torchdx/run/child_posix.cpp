#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include <torchdx/os/this_system.hpp>
#include <torchdx/output.hpp>
#include <torchdx/run/channel_posix.hpp>

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it.

namespace torchdx::cli {
namespace {

constexpr int forwarded_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

std::atomic<pid_t> child_id{0};
std::atomic<bool> signalled{false};
std::atomic<int> wake_descriptor{-1};

bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

void forward_signal(int signal, siginfo_t* info, void* /*context*/) {
  const int saved = errno;
  const pid_t child = child_id;
  // The terminal sends these two to the child itself.
  const bool from_terminal =
      info->si_pid == 0 && info->si_code != SI_USER && (signal == SIGINT || signal == SIGQUIT);
  // The first signal may have reached the child too, whose last output we still owe. A further one is meant
  // for us.
  if (child == 0 || (signalled.exchange(true) && has_ended(child))) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if (!from_terminal && info->si_pid != child) {
    kill(child, signal);
  }
  errno = saved;
}

void wake(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
  const int saved = errno;
  [[maybe_unused]] const ssize_t written = write(wake_descriptor, "", 1);
  errno = saved;
}

/// A signal that is ignored, as under nohup, stays so, and the child inherits that.
void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN && signal != SIGCHLD) return;
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

/// One channel if both of our outputs go to the same place, which keeps their order.
std::vector<Channel> open_channels() {
  struct stat out{};
  struct stat err{};
  if (fstat(STDOUT_FILENO, &out) != 0 || fstat(STDERR_FILENO, &err) != 0)
    throw_system_error("cannot write the output");
  std::vector<Channel> channels;
  channels.emplace_back(STDOUT_FILENO);
  if (out.st_dev != err.st_dev || out.st_ino != err.st_ino) channels.emplace_back(STDERR_FILENO);
  return channels;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> all;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string setting = *variable;
    if (variables.count(setting.substr(0, setting.find('='))) == 0) all.push_back(setting);
  }
  for (const auto& [name, value] : variables) all.push_back(detail::concat(name, "=", value));
  return all;
}

void start(const Child& wanted, std::vector<Channel>& channels) {
  std::vector<std::string> command = wanted.command;
  std::vector<std::string> environment = environment_with(wanted.variables);

  // Signals wait until there is a child to take them.
  sigset_t all;
  sigset_t original;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &original);
  for (const int signal : forwarded_signals) handle(signal, forward_signal);
  for (const int signal : {SIGCHLD, SIGWINCH, SIGPIPE}) handle(signal, wake);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channels.front().child_end.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channels.back().child_end.get(), STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const auto spawn = [&] {
    return posix_spawnp(&child, command[0].c_str(), &actions, &attributes, null_terminated(command).data(),
                        null_terminated(environment).data());
  };
  int error = spawn();
  if (error == ENOEXEC) {  // A script with no #! line, which execvp gives to the shell too.
    command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@")"});
    error = spawn();
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);

  child_id = error == 0 ? child : 0;
  sigdelset(&original, SIGCHLD);
  sigprocmask(SIG_SETMASK, &original, nullptr);
  for (Channel& channel : channels) channel.child_end.close();
  if (error != 0) throw StartError(error, std::generic_category(), "cannot run " + wanted.command[0]);
}

/// Processes that the child left behind may write on. A copy of us relays that, so that we need not wait. It
/// holds no other descriptor, since whoever reads from one would wait for it.
void relay_in_background(Channel& channel) {
  if (!channel.relays() || fork() != 0) return;
  std::vector<int> descriptors;
  std::error_code unlisted;
  for (const auto& file : std::filesystem::directory_iterator("/dev/fd", unlisted))
    descriptors.push_back(std::stoi(file.path().filename().string()));
  for (const int descriptor : descriptors) {
    if (descriptor != channel.source.get() && descriptor != channel.destination) close(descriptor);
  }
  for (pollfd readable{channel.source.get(), POLLIN, 0}; channel.source;) {
    poll(&readable, 1, -1);
    channel.pass_on([](int, std::string_view) {});
  }
  _exit(0);
}

}  // namespace

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::transform(words.begin(), words.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::filesystem::path find_program(const std::string& name) {
  using Folders = std::vector<std::filesystem::path>;
  for (const auto& folder : detail::contains(name, "/") ? Folders{"."} : folders_in_variable("PATH")) {
    std::filesystem::path file = folder / name;
    if (std::error_code absent; is_regular_file(file, absent) && access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

Ending run_child(const Child& child) {
  std::vector<Channel> channels = open_channels();
  int alarm[2];  // Stays open, because the handlers stay installed.
  if (pipe(alarm) != 0) throw_system_error("cannot make a pipe");
  for (const int end : alarm) {
    fcntl(end, F_SETFD, FD_CLOEXEC);
    fcntl(end, F_SETFL, O_NONBLOCK);
  }
  wake_descriptor = alarm[1];
  start(child, channels);

  int status = 0;
  for (bool ended = false, busy = false; !ended;) {
    std::vector<pollfd> watched{{alarm[0], POLLIN, 0}, {child.doorbell, POLLIN, 0}};
    for (const Channel& channel : channels)
      watched.push_back({channel.relays() ? channel.source.get() : -1, POLLIN, 0});
    poll(watched.data(), watched.size(), busy ? 0 : 100);
    busy = false;
    for (Channel& channel : channels) busy = (channel.pass_on(child.observe) && channel.reads_back) || busy;
    if (char rings[64]; watched[0].revents != 0 && read(alarm[0], rings, sizeof rings) > 0) {
      for (const Channel& channel : channels) channel.copy_window_size();
      ended = waitpid(child_id, &status, WNOHANG) != 0;
    }
    if (child.attend && !ended) child.attend(child_id);
  }
  child_id = 0;

  for (Channel& channel : channels) channel.drain(child.observe);
  for (Channel& channel : channels) relay_in_background(channel);
  return WIFSIGNALED(status) ? Ending{0, WTERMSIG(status)} : Ending{WEXITSTATUS(status), 0};
}

int end_like(Ending ending) {
  if (ending.signal == 0) return ending.status;
  const rlimit no_core{0, 0};  // Ours would replace the child's.
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(ending.signal, SIG_DFL);
  std::raise(ending.signal);
  return 128 + ending.signal;
}

}  // namespace torchdx::cli
