# frozen_string_literal: true

require "open3"

RSpec.describe "a rank's launcher" do
  include_context "with files"

  let(:launcher) { TensorStreamRs::Distributed::Launcher }

  describe "under Slurm" do
    def size_with(variables)
      program = "print TensorStreamRs::Distributed.size"
      Open3.capture2e(variables, RbConfig.ruby, "-I#{__dir__}/../../lib", "-rtensor_stream_rs", "-e", program).first
    end

    it "refuses the tasks of an srun that gives them no MPI" do
      expect(size_with("SLURM_STEP_NUM_TASKS" => "4")).to include("srun started 4 tasks without MPI")
    end

    it "lets a batch script, or a step of one task, run alone" do
      expect(size_with("SLURM_NTASKS" => "4", "SLURM_PROCID" => "0", "SLURM_STEP_NUM_TASKS" => "1")).to eq("1")
    end

    it "takes the tasks that Open MPI finds" do
      stub_const("ENV", {"SLURM_STEP_NUM_TASKS" => "4"})

      expect { launcher.check(4) }.not_to raise_error
    end

    it "believes mpirun, which starts its daemons with srun" do
      stub_const("ENV", {"SLURM_STEP_NUM_TASKS" => "4", "OMPI_COMM_WORLD_SIZE" => "1"})

      expect { launcher.check(1) }.not_to raise_error
    end
  end

  it "refuses another MPI's ranks each time that it is asked, and then ends well" do
    program = "2.times { TensorStreamRs::Distributed.size rescue puts $!.message }"
    variables = {"PMI_RANK" => "1", "PMI_SIZE" => "4"}
    output, status = Open3.capture2(variables, RbConfig.ruby, "-I#{__dir__}/../../lib", "-rtensor_stream_rs", "-e", program)

    expect(output.lines).to match([/started 4 ranks/] * 2)
    expect(status).to be_success
  end

  describe "of another installation than the system's" do
    let(:library) { File.join(File.realpath(folder), "lib", launcher::LIBRARY) }
    let(:mpirun) { scratch("bin/mpirun") }

    # A copy of the shell stands for mpirun.
    before do
      FileUtils.mkdir_p([scratch("bin"), scratch("lib")])
      FileUtils.touch(library)
      FileUtils.install("/bin/sh", mpirun, mode: 0o755)
    end

    it "has its own libmpi loaded, also through a script", if: File.directory?("/proc/self") do
      source = File.expand_path("../../lib/tensor_stream_rs/distributed/launcher.rb", __dir__)
      ruby = [RbConfig.ruby, "-r#{source}", "-e", "print TensorStreamRs::Distributed::Launcher.library"]
      # The `exit` keeps a shell from replacing itself with its command.
      run_as_child = ["-c", '"$@"; exit', "sh"]
      output, _status = Open3.capture2e(mpirun, *run_as_child, "sh", *run_as_child, *ruby)

      expect(output).to eq(library)
    end

    it "is looked for on the PATH, if it is no ancestor" do
      stub_const("ENV", {"PATH" => scratch("bin")})

      expect(launcher.library).to eq(library)
    end

    it "leaves the choice to the system if it has no libmpi" do
      stub_const("ENV", {"PATH" => scratch("bin")})
      File.delete(library)

      expect(launcher.library).to eq(launcher::LIBRARY)
    end
  end
end
