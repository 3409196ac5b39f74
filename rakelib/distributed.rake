# frozen_string_literal: true

namespace :distributed do
  desc "Train over TCP between two network namespaces, cut their link, and resume (needs Linux's unshare and ip, and root or user namespaces)"
  task network: :compile do
    # Its own network, mount and process namespaces, so nothing leaves them or outlives them.
    sh "timeout", "--kill-after=5", "120", "unshare", *("--map-root-user" unless Process.uid.zero?), "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
      RbConfig.ruby, "rakelib/distributed/network.rb", verbose: false
  end
end
