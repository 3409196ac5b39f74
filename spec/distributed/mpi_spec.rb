# frozen_string_literal: true

require "json"
require "open3"

RSpec.describe "a job under mpirun" do
  include CentralDifferences

  include_context "with files"

  loopback = %w[--allow-run-as-root --oversubscribe --bind-to none --mca btl self,vader --mca oob_tcp_if_include lo]

  # @return [Array] the output, the status, and each rank's report
  define_method(:launch) do |ranks, program, env = {}, place = "job"|
    FileUtils.mkdir_p(scratch(place))
    FileUtils.rm_f(Dir["#{scratch(place)}/*.json"])
    launcher = ranks ? ["mpirun", *loopback, "--timeout", "60", "-n", ranks.to_s] : []
    output, status = Open3.capture2e({"TENSOR_STREAM_THREADS" => nil, **env}, *launcher, RbConfig.ruby, "-I#{__dir__}/../../lib", "#{__dir__}/programs/#{program}.rb", scratch(place))
    [output, status, Dir["#{scratch(place)}/*.json"].map { |file| JSON.parse(File.read(file), symbolize_names: true, allow_nan: true) }]
  end

  def reports(...)
    output, status, found = launch(...)
    expect(status).to be_success, output
    found
  end

  it "sums integers without wrapping" do
    expect(reports(2, "integers")).to all(include(
      narrow: [400, 510],
      wide: [2**62 + 2, -2**62 - 2],
      overflow: /integer overflow/
    ))
  end

  it "has collectives with gradients, and shares the cores" do
    found = reports(3, "collectives")
    gathered = [[2, 2], [3, 3], [3, 3]]
    expect(found).to all(include(
      results: {sum: [6, -6, 15], mean: [2, -2, 5], max: [3, -1, 5], broadcast: [3, -3, 5], gather: gathered}, weight: 1,
      types: [[6]] * 5 + [[false, true, true]], objects: Array.new(3) { |rank| {"é\n": rank} }, threads: [TensorStreamRs::Native.cores / 3, 1].max
    ))
    expect(found.map { |report| report[:looped] }).to eq([0, 6, 12])
    # The ranks' losses add up to 6 times the square of each result.
    expect(found.map { |report| report[:gradients].transform_values { |pair| pair[0] }.except(:gather) }).to eq [
      {sum: [72, -72, 180], mean: [8, -8, 20], max: [0, -12, 20], broadcast: [0, 0, 0]},
      {sum: [72, -72, 180], mean: [8, -8, 20], max: [0, 0, 20], broadcast: [0, 0, 0]},
      {sum: [72, -72, 180], mean: [8, -8, 20], max: [36, 0, 20], broadcast: [36, -36, 60]}
    ]
    expect(found.map { |report| report[:gradients][:gather][1] }).to eq([[], [[24, 24]], [[36, 36]] * 2])
  end

  it "averages any optimizer's gradients, in a few buckets sent during the backward pass, and sends a table's rows" do
    alone, = reports(nil, "by_hand")
    [2, 3].each do |ranks|
      found = reports(ranks, "by_hand")
      expect(found.map { |report| report[:weights] }.uniq.size).to eq(1)
      expect_close(found[0][:weights], alone[:weights], tolerance: 1e-5)
      waits = found[0][:waits]
      expect(waits[:receive] + waits[:collective_wait]).to eq(waits[:send])
      steps = found[0][:steps]
      expect(steps.grep(/\Asend/).size).to be_between(4, 7)
      expect(steps.index { |step| step.start_with?("send") }).to be < steps.rindex { |step| step.start_with?("mat_mul") }
      expect(steps.rindex { |step| step.start_with?("send") }).to be < steps.index { |step| step.start_with?("receive") }
      expect(steps.grep(/\A(send|gather_grad|scatter).*5000|\Agather_grad/)).to be_empty
    end
  end

  it "fits to the same bits on every rank, and within rounding of one process, while only rank 0 prints and writes" do
    alone, = reports(nil, "fit", {}, "alone")
    [2, 3].each do |ranks|
      output, status, found = launch(ranks, "fit", {}, "on#{ranks}")
      expect(status).to be_success, output
      expect([found.size, found.uniq.size, output.scan(/^epoch/).size]).to eq([ranks, 1, 3])
      expect(Dir.glob("*/", base: scratch("on#{ranks}"))).to eq(%w[log0/ saved0/])
      expect_close(found[0][:weights], alone[:weights], tolerance: 1e-5)
      expect_close(found[0][:history].map(&:values), alone[:history].map(&:values), tolerance: 1e-5)
      # Were the masks the same, each unit would be kept in a multiple of `ranks` rows.
      expect(found[0][:kept].map { |rows| rows % ranks }.uniq.size).to be > 1
    end
  end

  it "gives a lambda the whole batch, counts labels over all ranks, and lets every rank load what export wrote" do
    alone, = reports(nil, "whole_batch", {}, "alone")
    found = reports(2, "whole_batch")

    expect(found.size).to eq(2)
    found.each do |report|
      expect_close(report[:scores], alone[:scores], tolerance: 1e-5)
      expect_close(report[:outputs], alone[:outputs], tolerance: 1e-5)
    end
  end

  describe "with a fault" do
    def expect_end(fault, message, env = {})
      output, status, found = launch(2, "fit", {"FAULT" => fault, **env})
      expect([status.success?, found]).to eq([false, []])
      expect(output).to match(message)
      expect(Time.now.to_f - File.read(scratch("job/fault")).to_f).to be < 10 unless fault == "shape"
    end

    it "ends when a rank is killed, and resumes to the same bits, with dropout and batch norm" do
      expect_end("KILL", /signal 9/, "DROPOUT" => "1")
      output, _, found = launch(2, "fit", {"DROPOUT" => "1"})
      expect(output).to include("resuming after step 7")
      expect(found).to eq([reports(2, "fit", {"DROPOUT" => "1"}, "whole").first] * 2)
    end

    it "ends when a rank raises, and resumes on another number of ranks" do
      expect_end("raise", /on purpose/)
      expect_close(reports(3, "fit")[2][:weights], reports(nil, "fit", {}, "alone")[0][:weights], tolerance: 1e-5)
    end

    it("ends when a rank is interrupted") { expect_end("INT", /Interrupt/) }

    it("ends when a rank exits early") { expect_end("exit", /rank 1 has reached the end of its program/) }

    it("ends after the timeout when a rank is cut off") { expect_end("STOP", /rank 0 has waited 2s for the others/, "TENSOR_STREAM_MPI_TIMEOUT" => "2") }

    it("says so when the ranks disagree on a shape") { expect_end("shape", /the ranks disagree: rank 0 has reached .*\[12, 8\].* rank 1 has reached .*\[12, 9\]/) }

    it "says what to install when there is no library" do
      output, status, = launch(2, "collectives", {"TENSOR_STREAM_MPI_LIBRARY" => "libmissing.so"})
      expect([status.success?, output]).to match([false, /install Open MPI \(Debian's openmpi-bin\)/])
    end
  end
end
