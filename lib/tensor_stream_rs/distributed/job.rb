# frozen_string_literal: true

require "etc"
require "json"

module TensorStreamRs
  module Distributed
    # This process's membership of an MPI job, which begins when it is first asked for and ends at exit.
    # @api private
    module Job
      LIBRARY = RUBY_PLATFORM.include?("darwin") ? "libmpi.40.dylib" : "libmpi.so.40"
      # Ruby must keep its own signal handlers, and a wait must not take the core from the backward pass.
      PARAMETERS = {"OMPI_MCA_opal_signal" => "", "OMPI_MCA_mpi_yield_when_idle" => "1"}.freeze
      LAUNCHERS = %w[mpirun mpiexec orterun orted prterun prted].freeze
      GRACE_SECONDS = 4
      JOINING = Mutex.new

      class << self
        # @return [Array(Integer, Integer)] the rank and the size
        def place = @place || JOINING.synchronize { @place ||= Native.launched? ? join : [0, 1] }

        def exchange(value)
          text = "#{JSON.generate(value, allow_nan: true)}\n"
          session, own, all = (@exchange ||= build_exchange)
          bytes = session.run(all, feed_dict: {own => Tensor.from_binary(text, shape: [text.bytesize], dtype: :uint8)}, as: :tensor)
          bytes.to_binary.force_encoding(Encoding::UTF_8).lines.map { |line| JSON.parse(line, allow_nan: true) }
        end

        private

        def join
          PARAMETERS.each { |name, value| ENV[name] ||= value }
          place = Native.join_ranks(ENV.fetch("TENSOR_STREAM_MPI_LIBRARY", LIBRARY))
          leave_at_exit(Process.pid)
          launched = Integer(ENV["OMPI_COMM_WORLD_SIZE"] || ENV["PMI_SIZE"] || place[1])
          if launched != place[1]
            raise TensorStream::ValueError, "the launcher started #{launched} ranks, but Open MPI finds #{place[1]}; use Open MPI's own mpirun"
          end

          TensorStreamRs.share_cores(exchange(cores).count(cores))
          place
        end

        # A rank that fails must not call MPI_Finalize: its abrupt exit is what makes the launcher end the others.
        def leave_at_exit(pid)
          at_exit do
            failure = $!
            next unless Process.pid == pid

            end_launcher_later if Native.ranks_failed?
            Native.leave_ranks if failure.nil? || (failure.is_a?(SystemExit) && failure.success?)
          end
        end

        # mpirun would wait for a machine that is cut off until TCP gives up, a quarter of an hour later. Two signals end it at once.
        def end_launcher_later
          program = "/proc/#{Process.ppid}/comm"
          name = File.read(program).chomp if File.exist?(program)
          return unless name && LAUNCHERS.include?(name)

          script = "sleep #{GRACE_SECONDS}; grep -qx \"$2\" /proc/$1/comm && kill $1 && sleep 1 && kill $1"
          spawn("sh", "-c", script, "sh", Process.ppid.to_s, name, pgroup: true, in: File::NULL, out: File::NULL, err: File::NULL)
        end

        # The same for ranks that the launcher has bound to the same cores of one machine, or has not bound.
        def cores = [Etc.uname[:nodename], (File.read("/proc/self/status")[/^Cpus_allowed_list.*/] if File.exist?("/proc/self/status"))]

        def build_exchange
          nodes = []
          TensorStream.graph.as_default do
            own = TensorStream.placeholder(:uint8, [nil])
            nodes.push(own, Ops::Collectives.build(own, kind: "gather", label: "(an object)"))
          end
          [TensorStream::Session.new(:rust_evaluator), nodes.fetch(0), nodes.fetch(1)]
        end
      end
    end
  end
end
