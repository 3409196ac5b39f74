# frozen_string_literal: true

# Times two ranks of one thread against one such rank, at the same batch for each, here and in PyTorch's
# DistributedDataParallel on gloo. Its arguments are rows, and BENCH_PYTHON, BENCH_PEERS=none and BENCH_ROUNDS apply.
# Three kinds of step alternate in one job: one rank while the other sleeps, both with no exchange, and both together.
require "json"
require "open3"
require "tmpdir"
require_relative "harness/rows"

python = ENV.fetch("BENCH_PYTHON", "python3") unless ENV["BENCH_PEERS"] == "none"
time = lambda do |command|
  environment = {"TENSOR_STREAM_THREADS" => "1", "OMP_NUM_THREADS" => "1"}
  launcher = %w[mpirun --allow-run-as-root --oversubscribe --bind-to hwthread --use-hwthread-cpus --mca btl self,vader --mca oob_tcp_if_include lo -n 2]
  output, errors, status = Open3.capture3(environment, *launcher, *command)
  status.success? ? JSON.parse(output.lines.last) : abort(output + errors)
end

puts "| Row | | One rank | Two, apart | Two together | Speed-up | Samples per second | Sent by a rank |", "|---|---|---|---|---|---|---|---|"
(ARGV.empty? ? %w[resnet20 gpt] : ARGV).each do |name|
  row = Bench::Row::DEFINITIONS.fetch(name).instantiate
  Dir.mktmpdir do |folder|
    TensorStreamRs.save_tensors(inputs = "#{folder}/inputs.npz", row.inputs)
    commands = {"This gem" => [RbConfig.ruby, "-I#{__dir__}/../lib", "#{__dir__}/harness/rank.rb", name, inputs]}
    commands["PyTorch"] = [python, "#{__dir__}/harness/rank.py", row.peer_file, JSON.generate(row.sizes), inputs] if python
    rounds = Array.new(Integer(ENV.fetch("BENCH_ROUNDS", 3))) { commands.values.map(&time) }
    commands.keys.zip(rounds.transpose) do |contender, results|
      one, apart, two = results.flat_map { |result| result["times"] }.transpose.map { |seconds| seconds.sort[seconds.size / 2] }
      sent = results[0]["bytes"]&.then { |bytes| format("%.1f MB", bytes / 1e6) }
      puts format("| %s | %s | %.0f ms | %.0f ms | %.0f ms | %.2f | %.0f | %s |", name, contender, one * 1e3, apart * 1e3, two * 1e3, 2 * one / two, 2 * row.sizes[:batch] / two, sent)
    end
  end
end
