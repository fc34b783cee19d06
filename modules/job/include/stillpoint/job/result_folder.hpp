#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace stillpoint {

/// A folder whose results appear whole or not at all, and belong to one run.
///
/// Results of an earlier run are set aside in `previous/` at the start, so that a run that fails leaves nothing that
/// looks like its own and loses nothing. Once this run has succeeded, they are removed if the same command wrote them
/// and they still have the hashes in their run.json. All else stays there: a file of the user's that has a result's
/// name, an edited result, another command's results. A second run into the same folder waits for the first.
class ResultFolder {
 public:
  /// `names` are all the files that this run can write. Throws InputError if one of them is an input. Without names,
  /// the files are guests in a folder that is not theirs: nothing is locked, and only their namesakes are set aside.
  ResultFolder(std::filesystem::path folder, std::span<const std::string> names,
               std::span<const std::filesystem::path> inputs);
  ~ResultFolder();
  ResultFolder(const ResultFolder&) = delete;
  ResultFolder& operator=(const ResultFolder&) = delete;

  /// Where to write the file until `commit`. A run.json names its `command` and its `outputs`, and comes last.
  std::filesystem::path stage(const std::string& name);
  void stage_text(const std::string& name, std::string_view text);
  [[nodiscard]] const std::filesystem::path& staging() const { return staging_; }
  [[nodiscard]] const std::vector<std::string>& staged() const { return staged_; }

  [[nodiscard]] bool has_set_results_aside() const;
  /// For a run that ends without a result to replace them with.
  void keep_earlier_results() { replaces_ = false; }
  /// Adds the files' hashes to run.json, and moves them into place in the order of their staging.
  void commit();
  /// A line for the user on what this run has moved into `previous/` and left there. Empty if nothing.
  [[nodiscard]] std::string note_on_kept_files() const;

 private:
  /// A file that an earlier run's record lists as its own.
  struct EarlierResult {
    std::string command;
    std::string name;
    /// Empty if the record has none.
    std::string sha256;
    /// Its name in `previous/`, once it is there.
    std::string aside;
  };

  std::error_code make_and_lock();
  void read_earlier_results();
  void save_earlier_results() const;
  void set_aside(const std::string& name);
  void remove_earlier_results(const std::string& command);
  [[nodiscard]] bool is_input(const std::filesystem::path& file) const;

  std::filesystem::path folder_;
  std::filesystem::path previous_;
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> inputs_;
  bool made_folder_ = false;
  bool replaces_ = true;
  /// The folder's descriptor, which is locked.
  struct Lock {
    int descriptor = -1;
    ~Lock();
  } lock_;
  /// Of the last run that succeeded, and of those since.
  std::vector<EarlierResult> earlier_;
  std::vector<std::filesystem::path> moved_;
  std::vector<std::string> staged_;
};

}  // namespace stillpoint
