# frozen_string_literal: true

require "net/http"
require "ruby-progressbar"
require "tmpdir"
require_relative "requests"
require_relative "server"

module Soak
  # Sends the requests in rounds, and looks at the workers after each.
  class Run
    CLIENTS = 8
    ROUNDS = 40
    MOST_SECONDS = 1800
    MOST_GROWTH_MB = 8
    FEWEST_TO_JUDGE_MEMORY = 20_000

    def initialize(count)
      @count = count
      @answers = []
      @memory = []
    end

    # @raise [Failure]
    def call
      Dir.mktmpdir("soak") do |folder|
        @server = Server.new(folder)
        @server.start
        @requests = Requests.new(@server.model_file)
        start = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        Timeout.timeout(MOST_SECONDS) { send_rounds }
        judge_answers(Process.clock_gettime(Process::CLOCK_MONOTONIC) - start)
        judge_memory
      rescue Timeout::Error
        raise Failure, "only #{@answers.size} requests were answered in #{MOST_SECONDS} s"
      ensure
        @server&.stop
      end
    end

    private

    def send_rounds
      bar = ProgressBar.create(total: @count, format: "%c/%C requests %B %e", output: $stderr)
      shares(@count, ROUNDS).each_with_index do |size, round|
        clients = shares(size, CLIENTS).each_with_index.map do |share, index|
          Thread.new { converse(share, Random.new(round * CLIENTS + index)) }.tap { |client| client.report_on_exception = false }
        end
        clients.each { |client| @answers.concat(client.value) }
        @memory << @server.memory
        bar.progress += size
      ensure
        clients&.each(&:kill)
      end
    ensure
      bar.stop if bar && !bar.finished?
    end

    def shares(total, parts) = Array.new(parts) { |part| (total + part) / parts }

    # @return [Array] the worker and the status of each answer
    def converse(count, random)
      no_proxy = nil
      Net::HTTP.start("127.0.0.1", @server.port, no_proxy, read_timeout: 30) do |http|
        Array.new(count) do
          request = @requests.draw(random)
          response = http.post("/classify", request.body, "Content-Type" => request.type)
          right = response.content_type == Requests::TEXT && request.right?(response.code.to_i, JSON.parse(response.body))
          raise Failure, "a wrong answer to #{request.title}: #{response.code} #{response.body[0, 500]}\n#{@server.log}" unless right

          [response["x-worker"], response.code]
        end
      end
    rescue IOError, SystemCallError, Net::OpenTimeout, Net::ReadTimeout, Net::HTTPBadResponse => error
      raise Failure, "a connection broke (#{error.message}):\n#{@server.log}"
    end

    def judge_answers(seconds)
      workers, statuses = @answers.transpose.map(&:tally)
      raise Failure, "the workers are #{@server.workers}, and the answers came from #{workers.keys}" if workers.keys.sort != @server.workers.sort

      puts format("%d right answers in %.0f s, %d of them to malformed requests; %s by worker", @answers.size, seconds, statuses.fetch("400", 0), workers.values.join(" and "))
    end

    def judge_memory
      quarters = @memory.transpose.map { |samples| samples.each_slice(ROUNDS / 4).map { |quarter| quarter.sort[quarter.size / 2] } }
      quarters.each { |own| puts "A worker's memory in each quarter: #{own.map { |size| size.round(1) }.join(", ")} MB" }
      return puts("Growth is judged from #{FEWEST_TO_JUDGE_MEMORY} requests up") if @count < FEWEST_TO_JUDGE_MEMORY

      growth = quarters.map { |own| own[3] - own[1] }.max
      raise Failure, "a worker grew by #{growth.round(1)} MB after warming up" if growth > MOST_GROWTH_MB
    end
  end
end
