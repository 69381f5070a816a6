// Exceptions, streams, containers and the rest of what C++ programs lean on.
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <random>
#include <thread>

struct Noisy {
    ~Noisy() { std::cout << "unwound\n"; }
};

int main(int, char **argv) {
    auto start = std::chrono::steady_clock::now();
    std::map<std::string, double> totals;
    std::mt19937 random(1);
    std::normal_distribution<> normal;
    for (int i = 0; i < 5000; i++) totals[std::to_string(random() % 9)] += normal(random);
    try {
        Noisy noisy;
        totals.at("missing");
    } catch (const std::out_of_range &error) {
        std::cout << error.what() << '\n';
    }

    auto path = std::filesystem::path(argv[1]) / "deep" / "er" / "totals";
    std::filesystem::create_directories(path.parent_path());
    for (auto &[key, total] : totals) std::ofstream(path, std::ios::app) << key << ' ' << total << '\n';
    std::cout << std::ifstream(path).rdbuf() << std::filesystem::file_size(path) << std::endl;
    for (auto &entry : std::filesystem::recursive_directory_iterator(argv[1])) std::cout << entry.path().filename();

    std::once_flag flag;
    std::atomic<int> counter{};
    std::call_once(flag, [&] { counter += std::random_device()() >= 0; });
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::cout << counter << (std::chrono::steady_clock::now() > start) << (std::thread::hardware_concurrency() > 0);
    return 7;
}
