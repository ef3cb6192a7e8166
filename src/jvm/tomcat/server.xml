<Server port="-1">
  <!-- The leak prevention of a stock Tomcat. -->
  <Listener className="org.apache.catalina.core.JreMemoryLeakPreventionListener"/>
  <Listener className="org.apache.catalina.mbeans.GlobalResourcesLifecycleListener"/>
  <Listener className="org.apache.catalina.core.ThreadLocalLeakPreventionListener"/>
  <Service name="Catalina">
    <!-- Tomcat renews one thread a second, and only as requests come. A verdict must not be a race
         with that, so here a thread lasts the whole run. -->
    <Executor name="requests" namePrefix="http-nio-exec-" minSpareThreads="4" maxThreads="200"
              maxIdleTime="86400000" threadRenewalDelay="-1"/>
    <Connector executor="requests" address="127.0.0.1" port="0"/>
    <Engine name="Catalina" defaultHost="localhost">
      <Host name="localhost" appBase="webapps" autoDeploy="false" failCtxIfServletStartFails="true"/>
    </Engine>
  </Service>
</Server>
