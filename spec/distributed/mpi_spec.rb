# frozen_string_literal: true

require "json"
require "open3"

# Starting a job is slow, so each example checks all that its job shows.
RSpec.describe "a job under mpirun", :aggregate_failures do
  include CentralDifferences

  include_context "with files"

  # `reports` has what each rank wrote, in the ranks' order.
  let(:job_class) { Struct.new(:output, :status, :reports) }

  def mpirun(ranks)
    loopback = %w[--mca btl self,vader --mca oob_tcp_if_include lo]
    options = %w[--allow-run-as-root --oversubscribe --bind-to none --timeout 60]
    ["mpirun", *options, *loopback, "-n", ranks.to_s]
  end

  # Runs a file of programs/. With `ranks: nil` there is no launcher.
  def launch(program, ranks:, env: {}, into: "job")
    report_files = "#{scratch(into)}/*.json"
    FileUtils.mkdir_p(scratch(into))
    FileUtils.rm_f(Dir[report_files])

    launcher = ranks ? mpirun(ranks) : []
    ruby = [RbConfig.ruby, "-I#{__dir__}/../../lib", "#{__dir__}/programs/#{program}.rb", scratch(into)]
    output, status = Open3.capture2e({"TENSOR_STREAM_THREADS" => nil, **env}, *launcher, *ruby)
    reports = Dir[report_files].map { |file| JSON.parse(File.read(file), symbolize_names: true, allow_nan: true) }
    job_class.new(output, status, reports)
  end

  def run_job(...)
    job = launch(...)
    expect(job.status).to be_success, job.output
    job
  end

  def report_alone(program) = run_job(program, ranks: nil, into: "alone").reports.first

  it "sums integers without wrapping" do
    reports = run_job("integers", ranks: 2).reports

    expect(reports).to all(include(narrow: [400, 510]))
    expect(reports).to all(include(wide: [2**62 + 2, -2**62 - 2]))
    expect(reports).to all(include(overflow: /integer overflow/))
  end

  it "keeps any rank's NaN in a minimum or a maximum, and wraps narrow sums under TensorFlow's numerics" do
    reports = run_job("extremes", ranks: 2).reports

    expect(reports.size).to eq(2)
    expect(reports.flat_map { |report| report[:floats] }).to all(eq(
      min: %w[NaN NaN -0.0 -0.0 -2.5],
      max: %w[NaN NaN 0.0 0.0 -1.5]
    ))
    # Each has the sum, the minimum and the maximum.
    expect(reports.map { |report| report[:integers] }).to all(eq(
      int8: %w[-57 99 100],
      uint8: %w[44 100 200],
      int16: %w[15536 -30000 -20000],
      uint16: %w[27232 32768 60000],
      uint64: %w[9223372036854775809 1 9223372036854775808]
    ))
  end

  it "has collectives with gradients, and shares the cores" do
    reports = run_job("collectives", ranks: 3).reports

    expect(reports.map { |report| report[:results] }).to all(eq(
      sum: [6, -6, 15],
      mean: [2, -2, 5],
      max: [3, -1, 5],
      broadcast: [3, -3, 5],
      gather: [[2, 2], [3, 3], [3, 3]]
    ))
    expect(reports).to all(include(weight: 1))
    expect(reports).to all(include(sums_by_type: [[6]] * 5))
    expect(reports).to all(include(booleans: [false, true, true]))
    expect(reports).to all(include(objects: [{"é\n": 0}, {"é\n": 1}, {"é\n": 2}]))
    expect(reports).to all(include(threads: [TensorStreamRs::Native.cores / 3, 1].max))
    expect(reports.map { |report| report[:looped] }).to eq([0, 6, 12])

    # The ranks' losses add up to 6 times the square of each result.
    gradients = ->(collective, input) { reports.map { |report| report.dig(:gradients, collective, input) } }
    expect(gradients.call(:sum, :x)).to eq([[72, -72, 180]] * 3)
    expect(gradients.call(:mean, :x)).to eq([[8, -8, 20]] * 3)
    expect(gradients.call(:max, :x)).to eq([[0, -12, 20], [0, 0, 20], [36, 0, 20]])
    expect(gradients.call(:broadcast, :x)).to eq([[0, 0, 0], [0, 0, 0], [36, -36, 60]])
    expect(gradients.call(:gather, :rows)).to eq([[], [[24, 24]], [[36, 36]] * 2])
  end

  describe "with the optimizer wrapper" do
    def positions(steps, kernel) = steps.each_index.select { |index| steps[index].start_with?(kernel) }

    def expect_few_sends_during_backward_pass(steps)
      sends = positions(steps, "send")

      expect(sends.size).to be_between(4, 7)
      expect(sends.first).to be < positions(steps, "mat_mul").last
      expect(sends.last).to be < positions(steps, "receive").first
    end

    def expect_no_step_on_whole_table(steps)
      expect(steps.grep(/\A(send|scatter).*5000/)).to be_empty
      expect(steps.grep(/\Agather_grad/)).to be_empty
    end

    def expect_wait_for_every_send(kernels)
      expect(kernels[:receive] + kernels[:collective_wait]).to eq(kernels[:send])
    end

    it "averages gradients, in a few buckets sent during the backward pass, and sends a table's rows" do
      alone = report_alone("by_hand")

      [2, 3].each do |ranks|
        reports = run_job("by_hand", ranks:).reports
        first = reports.first

        expect(reports.map { |report| report[:weights] }.uniq.size).to eq(1)
        expect_close(first[:weights], alone[:weights], tolerance: 1e-5)
        expect_wait_for_every_send(first[:kernels_for_one_gradient])
        expect_few_sends_during_backward_pass(first[:steps])
        expect_no_step_on_whole_table(first[:steps])
      end
    end
  end

  it "fits to the same bits on every rank, and within rounding of one process, while only rank 0 prints and writes" do
    alone = report_alone("fit")

    [2, 3].each do |ranks|
      job = run_job("fit", ranks:, into: "on#{ranks}")
      first = job.reports.first

      expect(job.reports).to eq([first] * ranks)
      expect(job.output.scan(/^epoch/).size).to eq(3)
      expect(Dir.glob("*/", base: scratch("on#{ranks}"))).to eq(%w[log0/ saved0/])
      expect_close(first[:weights], alone[:weights], tolerance: 1e-5)
      expect_close(first[:history].map(&:values), alone[:history].map(&:values), tolerance: 1e-5)
      # If the ranks drew the same dropout masks, each unit would be kept in a multiple of `ranks` rows.
      expect(first[:kept].map { |rows| rows % ranks }.uniq.size).to be > 1
    end
  end

  it "gives a lambda the whole batch, counts labels over all ranks, and lets every rank load what export wrote" do
    alone = report_alone("whole_batch")
    reports = run_job("whole_batch", ranks: 2).reports

    expect(reports.size).to eq(2)
    reports.each do |report|
      expect_close(report[:scores], alone[:scores], tolerance: 1e-5)
      expect_close(report[:outputs], alone[:outputs], tolerance: 1e-5)
    end
  end

  describe "with a fault" do
    def expect_failure(fault, message, env: {})
      job = launch("fit", ranks: 2, env: {"FAULT" => fault, **env})

      expect(job.status).not_to be_success
      expect(job.reports).to be_empty
      expect(job.output).to match(message)
    end

    # The job must end by itself, long before mpirun's own timeout.
    def expect_prompt_failure(...)
      expect_failure(...)
      fault_time = File.read(scratch("job/fault")).to_f

      expect(Time.now.to_f - fault_time).to be < 10
    end

    it "ends when a rank is killed, and resumes to the same bits, with dropout and batch norm" do
      env = {"DROPOUT" => "1"}
      expect_prompt_failure("KILL", /signal 9/, env:)
      resumed = run_job("fit", ranks: 2, env:)
      unbroken = run_job("fit", ranks: 2, env:, into: "unbroken")

      expect(resumed.output).to include("resuming after step 7")
      expect(resumed.reports).to eq([unbroken.reports.first] * 2)
    end

    it "ends when a rank raises, and resumes on another number of ranks" do
      expect_prompt_failure("raise", /on purpose/)
      new_rank = run_job("fit", ranks: 3).reports.fetch(2)

      expect_close(new_rank[:weights], report_alone("fit")[:weights], tolerance: 1e-5)
    end

    it "ends when a rank is interrupted" do
      expect_prompt_failure("INT", /Interrupt/)
    end

    it "ends when a rank exits early" do
      expect_prompt_failure("exit", /rank 1 has reached the end of its program/)
    end

    it "ends after the timeout when a rank is cut off" do
      expect_prompt_failure("STOP", /rank 0 has waited 2s for the others/, env: {"TENSOR_STREAM_MPI_TIMEOUT" => "2"})
    end

    it "says so when the ranks disagree on a shape" do
      expect_failure("shape", /the ranks disagree: rank 0 has reached .*\[12, 8\].* rank 1 has reached .*\[12, 9\]/)
    end

    it "says what to install when there is no library" do
      job = launch("collectives", ranks: 2, env: {"TENSOR_STREAM_MPI_LIBRARY" => "libmissing.so"})

      expect(job.status).not_to be_success
      expect(job.output).to include("install Open MPI (Debian's openmpi-bin)")
    end
  end
end
