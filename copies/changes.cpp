#include "copies/changes.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "copies/copying.h"
#include "system/newer_linux.h"

namespace oomfuzz::copies {
namespace {

using system::Arguments;
using system::direct;
using system::direct_call;
using system::word_of;

enum class Kind { makes, alters, alters_link, alters_open, removes, moves, links };

struct Call {
  long number;
  Kind kind;
  int path;          // which argument that is
  bool has_at;       // the argument before it is a folder's descriptor
  int flags = -1;    // which argument
  long by_path = 0;  // for one that takes a descriptor: the same with a path
};

constexpr auto calls = std::to_array<Call>({
    {SYS_mkdirat, Kind::makes, 1, true},
    {SYS_mknodat, Kind::makes, 1, true},
    {SYS_symlinkat, Kind::makes, 2, true},
    {SYS_fchmodat, Kind::alters, 1, true},
    {system::newer::fchmodat2, Kind::alters, 1, true, 3},
    {SYS_fchownat, Kind::alters, 1, true, 4},
    {SYS_utimensat, Kind::alters, 1, true, 3},
    {SYS_truncate, Kind::alters, 0, false},
    {SYS_setxattr, Kind::alters, 0, false},
    {SYS_removexattr, Kind::alters, 0, false},
    {SYS_lsetxattr, Kind::alters_link, 0, false},
    {SYS_lremovexattr, Kind::alters_link, 0, false},
    {SYS_fchmod, Kind::alters_open, 0, false, -1, SYS_fchmodat},
    {SYS_fchown, Kind::alters_open, 0, false, -1, SYS_fchownat},
    {SYS_fsetxattr, Kind::alters_open, 0, false, -1, SYS_setxattr},
    {SYS_fremovexattr, Kind::alters_open, 0, false, -1, SYS_removexattr},
    {SYS_unlinkat, Kind::removes, 1, true, 2},
    {SYS_renameat, Kind::moves, 1, true},
    {SYS_renameat2, Kind::moves, 1, true, 4},
    {SYS_linkat, Kind::links, 1, true, 4},
#ifdef __x86_64__
    {SYS_mkdir, Kind::makes, 0, false},
    {SYS_mknod, Kind::makes, 0, false},
    {SYS_symlink, Kind::makes, 1, false},
    {SYS_chmod, Kind::alters, 0, false},
    {SYS_chown, Kind::alters, 0, false},
    {SYS_lchown, Kind::alters_link, 0, false},
    {SYS_utime, Kind::alters, 0, false},
    {SYS_utimes, Kind::alters, 0, false},
    {SYS_futimesat, Kind::alters, 1, true},
    {SYS_unlink, Kind::removes, 0, false},
    {SYS_rmdir, Kind::removes, 0, false},
    {SYS_rename, Kind::moves, 0, false},
    {SYS_link, Kind::links, 0, false},
#endif
});

bool names_folder(const char* name) {
  return name != nullptr && std::string_view(name).ends_with('/');
}

// The owner of a folder may have made it writable, which only its copy would show.
long may_change_folder_of(const Layers& layers, const Place& place) {
  if (place.parent_layers == 0) return place.exists() ? -EBUSY : place.error;
  const std::string folder = layers.to_read({std::string(place.folder()), place.parent_layers});
  const long result = direct(SYS_faccessat, AT_FDCWD, folder, W_OK);
  struct stat status {};
  direct(SYS_newfstatat, AT_FDCWD, folder, &status, 0);
  return result == -EACCES && status.st_uid == geteuid() ? 0 : result;
}

long may_take_away(const Layers& layers, const Place& place, bool as_folder) {
  constexpr std::size_t dots = 2;
  if (!place.exists()) return place.error;
  if (place.is_folder() != as_folder) return as_folder ? -ENOTDIR : -EISDIR;
  if (as_folder && layers.list(place).size() > dots) return -ENOTEMPTY;
  return may_change_folder_of(layers, place);
}

long hide_below(const Layers& layers, const Place& place) {
  if (!layers.exists_below(place)) return 0;
  const long result = make_way_to(layers, place);
  return result != 0 ? result : layers.cut(place);
}

long take_away(const Layers& layers, const Place& place, bool as_folder) {
  long result = may_take_away(layers, place, as_folder);
  if (result == 0) result = hide_below(layers, place);
  return result == 0 && layers.is_on_top(place) ? remove_copy(layers.on_top(place.path)) : result;
}

long move(const Layers& layers, const Place& from, const Place& to, long flags) {
  if ((flags & ~RENAME_NOREPLACE) != 0) return -EINVAL;
  if (!from.exists()) return from.error;
  if (!to.exists() && to.parent_layers == 0) return to.error;
  if (to.exists() && flags != 0) return -EEXIST;
  if (from.path == to.path) return 0;
  if (to.path.starts_with(from.path + '/')) return -EINVAL;
  long result = may_change_folder_of(layers, from);
  if (result == 0) {
    result = to.exists() ? may_take_away(layers, to, from.is_folder())
                         : may_change_folder_of(layers, to);
  }
  if (result == 0) result = copy_whole_up(layers, from);
  if (result == 0) result = make_way_to(layers, to);
  if (result != 0) return result;
  if (to.is_folder() && layers.is_on_top(to)) remove_copy(layers.on_top(to.path));
  result =
      direct(SYS_renameat, AT_FDCWD, layers.on_top(from.path), AT_FDCWD, layers.on_top(to.path));
  if (result == 0) result = hide_below(layers, to);
  return result == 0 ? hide_below(layers, from) : result;
}

long link(const Layers& layers, const Place& from, const Place& to) {
  std::string file;
  long result = from.exists() ? prepare_to_make(layers, to, file) : from.error;
  if (result == 0 && !from.is_real) result = copy_up(layers, from);
  if (result != 0) return result;
  // One that is real is a file with no name.
  return direct(SYS_linkat, AT_FDCWD, from.is_real ? from.path : layers.on_top(from.path), AT_FDCWD,
                file, from.is_real ? AT_SYMLINK_FOLLOW : 0);
}

long prepare_to_alter(const Layers& layers, const Place& place, std::string& file) {
  file = place.is_real ? place.path : layers.on_top(place.path);
  return !place.exists() ? place.error : place.is_real ? 0 : copy_up(layers, place);
}

long alter_open(const Layers& layers, const Call& call, Arguments given) {
  const Place place = layers.find_open(static_cast<int>(given[0]));
  if (place.is_real) return direct_call(call.number, given);
  std::string file;
  if (const long result = prepare_to_alter(layers, place, file); result != 0) return result;
  if (call.has_at) return direct(call.number, AT_FDCWD, file, given[2], given[3], 0);
  if (call.by_path == SYS_fchmodat) return direct(call.by_path, AT_FDCWD, file, given[1]);
  if (call.by_path == SYS_fchownat) return direct(call.by_path, AT_FDCWD, file, given[1], given[2]);
  return direct(call.by_path, file, given[1], given[2], given[3], given[4]);
}

long change_two(const Layers& layers, const Call& call, const Place& from, const Place& to,
                long flags) {
  const bool has_no_name = call.kind == Kind::links && from.path.starts_with("/proc/");
  if (from.is_real != to.is_real && !has_no_name) return from.exists() ? -EXDEV : from.error;
  if (call.kind == Kind::links) return link(layers, from, to);
  return move(layers, from, to, flags);
}

}  // namespace

long prepare_to_make(const Layers& layers, const Place& place, std::string& file) {
  file = place.is_real ? place.path : layers.on_top(place.path);
  if (place.exists()) return -EEXIST;
  if (place.error != -ENOENT || place.parent_layers == 0) return place.error;
  if (place.is_real) return 0;
  const long result = may_change_folder_of(layers, place);
  return result != 0 ? result : make_way_to(layers, place);
}

long prepare_to_open(const Layers& layers, int at, const char* name, int flags, std::string& file) {
  const bool is_new = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  const Place place = layers.find(at, name, (flags & O_NOFOLLOW) == 0 && !is_new);
  const bool writes = (flags & O_PATH) == 0 && (flags & (O_WRONLY | O_RDWR | O_TRUNC)) != 0;
  const bool makes = (flags & O_CREAT) != 0 && (flags & O_PATH) == 0 && (!place.exists() || is_new);
  if (place.is_plain && (place.is_real || (!writes && !makes))) return 0;
  if (makes && names_folder(name)) return -EISDIR;
  if (makes) return prepare_to_make(layers, place, file);
  if (!place.exists()) return place.error;
  file = layers.to_read(place);
  if (!writes || place.is_real) return 0;
  if ((flags & O_TMPFILE) == O_TMPFILE) file = layers.on_top("");
  if (!S_ISREG(place.type) || layers.is_on_top(place)) return 0;
  const long result = direct(SYS_faccessat, AT_FDCWD, file, W_OK);
  file = layers.on_top(place.path);
  return result != 0 ? result : copy_up(layers, place, (flags & O_TRUNC) == 0);
}

std::vector<long> changing_calls() {
  std::vector<long> numbers(calls.size());
  std::ranges::transform(calls, numbers.begin(), &Call::number);
  return numbers;
}

// setxattrat, removexattrat and file_setattr, for each of which programs have an older way.
std::vector<long> refused_calls() { return {463, 466, 469}; }

long change(const Layers& layers, long number, Arguments given) {
  const auto* call = std::ranges::find(calls, number, &Call::number);
  if (call == calls.end()) return -ENOSYS;
  if (call->kind == Kind::alters_open) return alter_open(layers, *call, given);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto name = [&](int path) { return reinterpret_cast<const char*>(given.at(path)); };
  const auto find = [&](int path, bool follows) {
    const int at = call->has_at ? static_cast<int>(given.at(path - 1)) : AT_FDCWD;
    const bool is_open = call->flags >= 0 && (given.at(call->flags) & AT_EMPTY_PATH) != 0 &&
                         name(path) != nullptr && name(path)[0] == '\0';
    return is_open ? layers.find_open(at) : layers.find(at, name(path), follows);
  };
  const long flags = call->flags >= 0 ? static_cast<int>(given.at(call->flags)) : 0;
  if (call->kind == Kind::alters && call->has_at && name(call->path) == nullptr)
    return alter_open(layers, *call, given);

  const bool follows = call->kind == Kind::alters ? (flags & AT_SYMLINK_NOFOLLOW) == 0
                                                  : call->kind == Kind::links && flags != 0;
  const Place place = find(call->path, follows);
  if (call->kind == Kind::moves || call->kind == Kind::links) {
    const int second = call->path + (call->has_at ? 2 : 1);
    const Place to = find(second, false);
    if (place.exists() && !place.is_folder() && names_folder(name(second))) return -ENOTDIR;
    // A slash makes other calls follow a link, but not this one.
    if (call->kind == Kind::moves && place.exists() && names_folder(name(second))) {
      std::string bare = name(second);
      bare.erase(bare.find_last_not_of('/') + 1);
      const int at = call->has_at ? static_cast<int>(given.at(second - 1)) : AT_FDCWD;
      const Place last = layers.find(at, bare.c_str(), false);
      if (last.exists() && S_ISLNK(last.type)) return -ENOTDIR;
    }
    if (!place.is_real || !to.is_real) return change_two(layers, *call, place, to, flags);
    if (!place.is_plain) given.at(call->path) = word_of(place.path);
    if (!to.is_plain) given.at(second) = word_of(to.path);
    return direct_call(number, given);
  }
  if (place.is_real && place.is_plain) return direct_call(number, given);
  std::string file = place.path;
  long result = 0;
  if (call->kind == Kind::makes) {
    result = prepare_to_make(layers, place, file);
  } else if (call->kind != Kind::removes) {
    result = prepare_to_alter(layers, place, file);
  } else if (!place.is_real) {
#ifdef __x86_64__
    if (number == SYS_rmdir) return take_away(layers, place, true);
#endif
    return take_away(layers, place, (flags & AT_REMOVEDIR) != 0);
  }
  given.at(call->path) = word_of(file);
  return result != 0 ? result : direct_call(number, given);
}

}  // namespace oomfuzz::copies
