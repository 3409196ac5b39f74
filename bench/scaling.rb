# frozen_string_literal: true

# Times two ranks of one thread against one such rank, at the same batch for each, here and in PyTorch's
# DistributedDataParallel on gloo. Its arguments are rows, and BENCH_PYTHON, BENCH_PEERS=none and BENCH_ROUNDS apply.
require "json"
require "open3"
require "tmpdir"
require_relative "harness/rows"

python = ENV.fetch("BENCH_PYTHON", "python3") unless ENV["BENCH_PEERS"] == "none"
time = lambda do |ranks, *command|
  environment = {"TENSOR_STREAM_THREADS" => "1", "OMP_NUM_THREADS" => "1"}
  launcher = %w[mpirun --allow-run-as-root --oversubscribe --bind-to hwthread --use-hwthread-cpus --mca btl self,vader --mca oob_tcp_if_include lo -n]
  output, errors, status = Open3.capture3(environment, *launcher, ranks.to_s, *command)
  status.success? ? JSON.parse(output.lines.last) : abort(output + errors)
end

puts "| Row | | One rank | Two ranks | Speed-up | Samples per second on two | Sent by a rank |", "|---|---|---|---|---|---|---|"
(ARGV.empty? ? %w[resnet20 gpt] : ARGV).each do |name|
  row = Bench::Row::DEFINITIONS.fetch(name).instantiate
  Dir.mktmpdir do |folder|
    TensorStreamRs.save_tensors(inputs = "#{folder}/inputs.npz", row.inputs)
    commands = {"This gem" => [RbConfig.ruby, "-I#{__dir__}/../lib", "#{__dir__}/harness/rank.rb", name, inputs]}
    commands["PyTorch"] = [python, "#{__dir__}/harness/rank.py", row.peer_file, JSON.generate(row.sizes), inputs] if python
    rounds = Array.new(Integer(ENV.fetch("BENCH_ROUNDS", 5))) { commands.values.product([1, 2]).map { |command, ranks| time.call(ranks, *command) } }
    commands.keys.zip(rounds.transpose.each_slice(2)) do |contender, results|
      one, two = results.map { |all| all.map { |result| result["seconds"] }.then { |seconds| seconds.sort[seconds.size / 2] } }
      sent = results[1][0]["bytes"]&.then { |bytes| format("%.1f MB", bytes / 1e6) }
      puts format("| %s | %s | %.0f ms | %.0f ms | %.2f | %.0f | %s |", name, contender, one * 1e3, two * 1e3, 2 * one / two, 2 * row.sizes[:batch] / two, sent)
    end
  end
end
